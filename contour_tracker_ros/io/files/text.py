"""The files that people write for the command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

ENCODING = "utf-8-sig"  # with or without a byte order mark


@contextmanager
def naming(path: object) -> Iterator[None]:
    """An OSError or a ValueError in the block becomes a ValueError that names the file or line."""
    try:
        yield
    except IsADirectoryError as error:
        raise ValueError(f"{path} is a folder; name the file itself") from error
    except UnicodeError as error:
        raise ValueError(f"{path}: it is not UTF-8 text; save it as UTF-8") from error
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def is_comment(text: str) -> bool:
    """It begins with `#`, and is not a spreadsheet's error such as `#DIV/0!`."""
    return bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", text))


def number(text: str) -> float:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
