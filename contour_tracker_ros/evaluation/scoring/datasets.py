"""Find the clips of a data set."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from contour_tracker_ros.io.files.folders import natural_key, visible_entries
from contour_tracker_ros.io.run.results import RUN

DAVIS_RESOLUTION = "480p"  # the one that its leaderboard uses
DEEPEST_CLIP = 3  # folders below the data set's own


class Clip(NamedTuple):
    name: str
    frames: Path
    masks: Path


def find_clips(root: Path, only: Collection[str] = ()) -> list[Clip]:
    """The clips in DAVIS's layout or in NAME/{frames,masks}. Raises ValueError if there are none.

    A clip that lacks one of its folders is listed too, so that it fails in plain sight.
    """
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder" if root.exists() else f"{root} does not exist")
    clips = list(_davis(root) if _inside(root, "JPEGImages").is_dir() else _nested(root, root))
    if not clips:
        raise ValueError(
            f"{root} has no clips; expected NAME/frames with NAME/masks, "
            "or DAVIS's JPEGImages with Annotations"
        )
    wanted = {name.strip().rstrip("/") for name in only}
    names = [{clip.name, Path(clip.name).name} for clip in clips]
    if unknown := sorted(wanted.difference(*names)):
        known = ", ".join(clip.name for clip in clips)
        raise ValueError(f"{root} has no clip {', '.join(unknown)}; it has {known}")
    return [clip for clip, own in zip(clips, names, strict=True) if not wanted or own & wanted]


def _davis(root: Path) -> Iterator[Clip]:
    frames, masks = _inside(root, "JPEGImages"), _inside(root, "Annotations")
    if not masks.is_dir():
        masks = _inside(root, "Annotations_unsupervised")
    for resolution in DAVIS_RESOLUTION, "Full-Resolution", "1080p":
        if (frames / resolution).is_dir():
            frames, masks = frames / resolution, masks / resolution
            break
    for folder in _folders(frames):
        yield Clip(folder.name, folder, masks / folder.name)


def _nested(root: Path, folder: Path) -> Iterator[Clip]:
    frames, masks = _inside(folder, "frames"), _inside(folder, "masks")
    path = folder.relative_to(root)
    is_run = (folder / RUN).exists()  # results that were written into the data set
    if frames.is_dir() or (masks.is_dir() and not is_run):
        yield Clip(path.as_posix() if path.parts else root.resolve().name, frames, masks)
    elif len(path.parts) < DEEPEST_CLIP:
        for inner in _folders(folder):
            yield from _nested(root, inner)


def _folders(folder: Path) -> list[Path]:
    return [path for path in visible_entries(folder) if path.is_dir() and path.name != "__MACOSX"]


def _inside(folder: Path, name: str) -> Path:
    """The subfolder of that name, in whatever case it is spelt."""
    matches = (path for path in _folders(folder) if natural_key(path.name) == natural_key(name))
    return next(matches, folder / name)
