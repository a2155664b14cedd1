"""The text files that people write for the command line: poses and prompts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def text_of(path: Path) -> Iterator[str]:
    """The file's text. A ValueError in the block gains the file's name."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:  # UTF-16 without a mark is valid UTF-8
            raise UnicodeError
        yield text
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def is_comment(text: str) -> bool:
    """It begins with `#`, and is not a spreadsheet's error such as `#DIV/0!`."""
    return bool(re.match(r"\s*#(?![A-Z/0]+[!?]|N/A)", text))


def number(text: str) -> float:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
