"""The `contour-tracker` command."""

import importlib
import signal
from collections.abc import Sequence

from contour_tracker_ros.cli.interrupts import INTERRUPTED, exit_on_interrupt, raise_on_interrupt

FAILED = 1  # exit code


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # Python's own handler would give a traceback while the process exits
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    with exit_on_interrupt():
        from contour_tracker_ros.cli.arguments import build_parser
        from contour_tracker_ros.cli.process import describe, set_up_process, tell

        arguments = build_parser().parse_args(argv)
        set_up_process()
        try:
            # A command is imported only when it runs: each has optional packages of its own.
            command = importlib.import_module(f"{__name__}.{arguments.command}")
            with raise_on_interrupt():
                command.run(arguments)
        except (ValueError, OSError, ModuleNotFoundError) as error:
            tell(f"error: {describe(error)}")
            return FAILED
        except KeyboardInterrupt:
            tell("interrupted")
            return INTERRUPTED
    return 0
