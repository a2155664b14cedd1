"""The files that people write for the command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An OSError or a ValueError in the block becomes a ValueError with the file's name."""
    try:
        yield
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror or error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_text(path: Path) -> str:
    with suppress(UnicodeError):
        if "\0" not in (text := path.read_text("utf-8-sig")):  # UTF-16 may be valid UTF-8
            return text
    raise ValueError("it is not UTF-8 text; save it as UTF-8")


def is_comment(text: str) -> bool:
    """It begins with `#`, and is not a spreadsheet's error such as `#DIV/0!`."""
    return bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", text))


def number(text: str) -> float:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
