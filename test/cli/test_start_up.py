"""What a command loads, how the kernels get compiled, and Ctrl-C at awkward moments."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

import contour_tracker_ros
from commands import ROOT, run, start, start_python, track_seeded
from contour_tracker_ros import warmup
from contour_tracker_ros.cli.interrupts import deferred_interrupt, raise_on_interrupt

INTERRUPTED = "contour-tracker: interrupted\n"


def assert_runs(script, *arguments):
    with start_python("-c", script, *arguments) as process:
        errors = process.communicate()[1]
    assert process.returncode == 0, errors


def test_the_entry_point_imports_nothing_slow():
    assert_runs(
        "import sys, contour_tracker_ros.cli; assert not {'numpy', 'cv2'} & set(sys.modules)"
    )


def test_every_public_name_can_be_found_and_imported():
    names = contour_tracker_ros.__all__
    assert [getattr(contour_tracker_ros, name).__name__ for name in names] == names
    assert "ContourTracker" in names and set(names) <= set(dir(contour_tracker_ros))
    assert not hasattr(contour_tracker_ros, "Tracker")


UNTRACKED = """
import contextlib, sys
from contour_tracker_ros.cli import main

out, truth = sys.argv[1:]
with contextlib.suppress(SystemExit):
    main(["track", "--help"])
for results in out, out + "/bag":
    assert main(["eval", results, "--truth", truth, "--first-number", "0"]) == 0
for kind in "coco", "mot", "masks":
    assert main(["export", out, "--format", kind, "--images"]) == 0
assert "numba" not in sys.modules
"""


def test_commands_that_track_nothing_do_not_load_numba(clip, tmp_path):
    assert_runs(UNTRACKED, track_seeded(clip, tmp_path, "--write-bag"), clip / "masks")


def test_compile_says_where_the_kernels_are(capfd):
    assert run("compile") == 0
    folder = Path(capfd.readouterr().out.partition("cached under ")[2].strip())
    assert list(folder.rglob("*.nbi"))


def test_compile_fails_if_the_kernels_cannot_be_stored(monkeypatch, capfd):
    with start("compile", env=os.environ | {"NUMBA_CACHE_DIR": "/dev/null/cache"}) as process:
        message = process.communicate()[1]
    assert process.returncode == 1 and message.count("\n") == 1
    assert "NUMBA_CACHE_DIR=/dev/null/cache is not writable" in message

    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr("contour_tracker_ros.cli.compile.cache_folder", lambda: None)
    assert run("compile") == 1 and "set NUMBA_CACHE_DIR" in capfd.readouterr().err


# One small kernel stands for them all, which would take half a minute.
STARTER = """
import numba
from contour_tracker_ros import Settings, warmup

@numba.njit(cache=True)
def double(value):
    return 2 * value

warmup._play = lambda settings: double(1)
print("imported", flush=True)
input()
warmup.warm_up(Settings(), print)
print("from the cache" if double.stats.cache_hits else "by itself")
"""


def test_processes_that_start_together_compile_once(tmp_path):
    (script := tmp_path / "starter.py").write_text(STARTER)
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
    processes = [start_python(script, env=cold, stdin=PIPE, stdout=PIPE) for _ in range(2)]
    assert [each.stdout.readline() for each in processes] == ["imported\n"] * 2
    for each in processes:
        print(file=each.stdin, flush=True)
    said = "".join(each.communicate()[0] for each in processes)
    assert [said.count(text) for text in ("Compiling", "by itself", "from the cache")] == [1, 1, 1]


def test_processes_load_cached_kernels_side_by_side():
    assert run("compile") == 0
    with warmup._cache_lock(print, shared=True):
        warmup.warm_up(contour_tracker_ros.Settings(), pytest.fail)


def test_ctrl_c_ends_the_first_compilation(clip, tmp_path):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONUNBUFFERED": ""}
    with start("track", clip / "frames", "--out", tmp_path / "out", env=cold) as process:
        assert "Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == INTERRUPTED
    assert process.returncode == 130 and not (tmp_path / "out").exists()


INTERRUPTING_AN_IMPORT = """
import signal, sys
from contour_tracker_ros.cli import main

module = sys.argv.pop(1)

def interrupt(event, details):
    if event == "import" and details[0] == module:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("as a compiled module reports it") from None

sys.addaudithook(interrupt)
sys.exit(main())
"""


@pytest.mark.parametrize("module", ["numpy", "numba", "av", "jinja2"])
def test_ctrl_c_during_an_import_gets_one_line(clip, tmp_path, module):
    command = "track", clip / "frames", "--out", tmp_path, "--end", "0.1"
    with start_python("-c", INTERRUPTING_AN_IMPORT, module, *command) as process:
        assert process.communicate()[1] == INTERRUPTED
    assert process.returncode == 130


def test_ctrl_c_is_not_lost_where_it_is_caught_or_held_back():
    with pytest.raises(KeyboardInterrupt), raise_on_interrupt(), suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), deferred_interrupt() as checkpoint:
        checkpoint()
        signal.raise_signal(signal.SIGINT)


def test_ctrl_c_in_a_finaliser_still_stops_the_work(capfd):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    finished = False
    with pytest.raises(KeyboardInterrupt), raise_on_interrupt():
        Interrupted()
        for _ in range(6000):
            time.sleep(0.01)
        finished = True
    assert not finished and not capfd.readouterr().err


def test_the_workers_leave_ctrl_c_to_the_command():
    """A terminal signals them too, and one that is idle or importing would print a traceback."""
    assert_runs(
        "import functools, signal; from contour_tracker_ros.cli.batch import run_tasks\n"
        "task = functools.partial(signal.raise_signal, signal.SIGINT)\n"
        "assert list(run_tasks({'a': task}, 2, None)) == [('a', None, None)]"
    )
