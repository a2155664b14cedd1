"""CSV in which a spreadsheet takes no text for a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

DECIMALS = 4
# A spreadsheet that splits on another separator than the comma sees no quotes, and starts a cell.
FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")


def write_rows(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """None is an empty cell. `file` must leave line ends as they are."""
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return FORMULA_START.sub(r"\1'", value)
    if isinstance(value, bool):
        return int(value)
    return round(value, DECIMALS) if isinstance(value, float) else value
