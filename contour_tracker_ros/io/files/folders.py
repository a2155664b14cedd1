"""Find a folder's images or bag files, in the order that a person would put them."""

import re
import unicodedata
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
BAG_SUFFIXES = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd", ".bag", ".bag.active")
MAIN_SERIES = 2 / 3  # if more of the images than this are named alike, the others are strays

NameKey = tuple[str | Decimal, ...]


def natural_key(name: str) -> NameKey:
    """Sorts 2 before 10, and is equal for names that differ only in case or leading zeros."""
    if re.fullmatch(r"\d+\.\d+", name):  # a stamp in seconds, where .5 comes after .25
        return "", Decimal(name), ""
    parts = re.split(r"(\d+)", unicodedata.normalize("NFC", name).casefold())
    return tuple(Decimal(part) if index % 2 else part for index, part in enumerate(parts))


def number_in(name: str) -> int | None:
    """The last number in a name, which is the frame's where there are several."""
    numbers = re.findall(r"\d+", name)
    return int(numbers[-1]) if numbers else None


def visible_entries(folder: Path) -> list[Path]:
    """In natural order, and without hidden ones such as the `._` files that macOS leaves."""
    entries = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return sorted(entries, key=lambda path: natural_key(path.name))


def bag_files(path: Path) -> list[Path]:
    """The storage files of a bag, given as a folder or as a file; none if it is no bag.

    Raises ValueError for a folder that could be meant as a bag or as images.
    """
    if path.name == "metadata.yaml":
        path = path.parent
    entries = visible_entries(path) if path.is_dir() else [path]
    files = [file for file in entries if file.name.lower().endswith(BAG_SUFFIXES)]
    # `ros2 bag play` leaves an unpacked copy beside each compressed file, and `rosbag reindex`
    # leaves the original beside the mended one.
    twins = {f"{file.name}.zstd" for file in files} | {f"{file.stem}.orig.bag" for file in files}
    files = [file for file in files if file.name not in twins and not file.is_dir()]
    if files and len(_images(entries)) > 1 and not (path / "metadata.yaml").exists():
        raise ValueError(f"{path} has both images and {files[0].name}; name the bag or move it out")
    return files


def input_files(path: Path) -> list[Path]:
    """A single file, or a folder's bag files or images, or else its other files, such as poses."""
    entries = visible_entries(path) if path.is_dir() else [path]
    return bag_files(path) or _images(entries) or [each for each in entries if not each.is_dir()]


def list_images(folder: Path) -> tuple[list[Path], list[str]]:
    """The folder's frames in order, and warnings. Raises ValueError if it has no clear order."""
    entries = visible_entries(folder)
    images = _images(entries)
    if not images:
        inner = ", ".join([path.name for path in entries if path.is_dir()][:5])
        hint = f"; did you mean a folder inside it ({inner})?" if inner else ""
        raise ValueError(f"{folder} has no images ({' '.join(IMAGE_SUFFIXES)}){hint}")
    images.sort(key=lambda path: natural_key(path.stem))
    for first, second in zip(images, images[1:], strict=False):
        one, other = (re.findall(r"\d\.(\d+)", p.stem) for p in (first, second))  # .05 is not .5
        if natural_key(first.stem) == natural_key(second.stem) and one == other:
            raise ValueError(f"{first} and {second.name} name the same frame; remove one")

    numbered = [path for path in images if number_in(path.stem) is not None]
    if 2 * len(numbered) <= len(images):
        return images, []
    frames, warnings = _main_series(folder, numbered)
    if strays := sorted(set(images) - set(frames)):
        subject = f"{strays[0]} and {len(strays) - 1} more are" if strays[1:] else f"{strays[0]} is"
        warnings.append(f"{subject} left out: the frames are named like {frames[0].name}")
    return frames, warnings


def _images(entries: list[Path]) -> list[Path]:
    return [path for path in entries if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()]


def _main_series(folder: Path, numbered: list[Path]) -> tuple[list[Path], list[str]]:
    """The frames, and warnings. The names in a series differ only in their numbers."""
    series: dict[NameKey, list[Path]] = defaultdict(list)
    for path in numbered:
        series[natural_key(path.stem)[::2]].append(path)
    longest = max(series.values(), key=len)
    if len(longest) > MAIN_SERIES * len(numbered):
        return longest, []
    by_numbers: dict[NameKey, Path] = {}
    for path in numbered:
        if (twin := by_numbers.setdefault(natural_key(path.stem)[1::2], path)) != path:
            raise ValueError(
                f"{folder} mixes series like {twin.name} and {path.name}; give each its own folder"
            )
    first, second, *_ = (paths[0].name for paths in series.values())
    return numbered, [f"{folder} mixes names like {first} and {second}; all are read, by name"]
