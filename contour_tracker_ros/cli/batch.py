"""Many inputs at once, in this machine's processes or on a Dask cluster."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import resource_tracker
from typing import Any, NamedTuple

import joblib
from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker
from tqdm import tqdm

from contour_tracker_ros.cli.interrupts import ctrl_c_blocked
from contour_tracker_ros.cli.process import describe, set_up_opencv

Task = Callable[[], Any]
CONNECTION_TIMEOUT = 10  # s


class Outcome(NamedTuple):
    name: str
    value: Any = None
    error: str | None = None


def run_tasks(tasks: Mapping[str, Task], jobs: int, scheduler: str | None) -> Iterator[Outcome]:
    """Each task's outcome as it ends. A task fails alone, even if it takes its process with it."""
    if tuple(map(int, re.findall(r"\d+", joblib.__version__)[:2])) < (1, 4):
        raise ValueError("several inputs need joblib 1.4 or later: `pip install --upgrade joblib`")
    crash: type[Exception]
    with ExitStack() as stack:
        if scheduler:
            from distributed import Client, KilledWorker  # an optional extra

            client = stack.enter_context(Client(scheduler, timeout=CONNECTION_TIMEOUT))
            stack.enter_context(joblib.parallel_config("dask", client=client))
            pool, crash = partial(joblib.Parallel, -1, pre_dispatch="all"), KilledWorker
        else:
            if os.name == "posix":  # starting with the first worker, these would unblock Ctrl-C
                resource_tracker.ensure_running()
                loky_resource_tracker.ensure_running()
            # With one job, joblib would work in this process, which a crash must not end.
            pool, crash = partial(joblib.Parallel, max(jobs, 2), pre_dispatch=jobs), BrokenExecutor
        outcomes = _run(dict(tasks), pool, crash)
        yield from tqdm(outcomes, total=len(tasks), unit=" inputs", leave=False, disable=None)


def _run(
    waiting: dict[str, Task], pool: Callable[..., Any], crash: type[Exception]
) -> Iterator[Outcome]:
    calls = [joblib.delayed(_attempt)(name, task) for name, task in waiting.items()]
    try:
        # A terminal signals the workers too, and an idle or importing one would print a traceback.
        with ctrl_c_blocked(True):
            outcomes = pool(batch_size=1, return_as="generator_unordered")(calls)
        for outcome in outcomes:
            del waiting[outcome.name]
            yield outcome
    except crash:
        if len(calls) == 1:
            yield Outcome(next(iter(waiting)), error="its process crashed, or ran out of memory")
            return
        # A crash ends all the work and does not say whose it was, so try each half again.
        rest = list(waiting.items())
        for half in filter(None, (rest[: len(rest) // 2], rest[len(rest) // 2 :])):
            yield from _run(dict(half), pool, crash)


def _attempt(name: str, task: Task) -> Outcome:
    set_up_opencv()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    try:
        return Outcome(name, task())
    except Exception as error:
        return Outcome(name, error=describe(error))
