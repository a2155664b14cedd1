"""The `contour-tracker` command."""

import importlib
from collections.abc import Sequence

from contour_tracker_ros.cli.arguments import build_parser
from contour_tracker_ros.cli.process import FAILED, INTERRUPTED, describe, set_up_process, tell


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    set_up_process()
    try:
        # A command is imported only when it runs: each has optional packages of its own.
        importlib.import_module(f"{__name__}.{arguments.command}").run(arguments)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        tell(f"error: {describe(error)}")
        return FAILED
    except KeyboardInterrupt:
        tell("interrupted")
        return INTERRUPTED
    return 0
