"""Settings of the middleware, the scheduler and the allocator that keep a frame's time even."""

import ctypes
import os
import platform
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PROFILES = {
    "FASTRTPS_DEFAULT_PROFILES_FILE": "fastdds_2.xml",
    "FASTDDS_DEFAULT_PROFILES_FILE": "fastdds_3.xml",
}
LOCAL_PROFILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
MALLOC_OPTIONS = {
    -1: 256 * 2**20,  # M_TRIM_THRESHOLD: bytes that may lie free; several 4K images
    -3: 32 * 2**20,  # M_MMAP_THRESHOLD: the largest block that is reused; glibc allows no more
    -8: 1,  # M_ARENA_MAX: a thread's own arena is unmapped whatever the thresholds
}
FIRST_FRAME = 64, 2**18  # blocks and their bytes, for what a first VGA frame allocates
SHORTEST_SLICE = 100_000  # ns
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Python has no wrapper for this system call


def use_own_profile() -> None:
    """For Fast DDS. A robot's own profile is left alone."""
    if not any(map(os.environ.get, PROFILES)) and not any(map(os.path.exists, LOCAL_PROFILES)):
        folder = Path(__file__).parents[1] / "profiles"
        os.environ.update({name: str(folder / file) for name, file in PROFILES.items()})


@contextmanager
def short_time_slices() -> Iterator[None]:
    """Threads that start in here interrupt a busy one as they wake, on Linux 6.12 and later.

    They get no more of the processor. But a camera overwrites the start of its image, unless the
    middleware's thread takes that within a fraction of a millisecond.
    """
    _ask_for_slice(SHORTEST_SLICE)
    try:
        yield
    finally:
        _ask_for_slice(0)


def _ask_for_slice(nanoseconds: int) -> None:
    """0 is the default. The nice value and any other policy, which the user chose, are kept."""
    call = SCHED_SETATTR.get(platform.machine())
    if platform.system() == "Linux" and call and os.sched_getscheduler(0) == os.SCHED_OTHER:
        sched_attr = struct.pack(
            "IIQiIQQQ", 48, os.SCHED_OTHER, 0, os.nice(0), 0, nanoseconds, 0, 0
        )
        ctypes.CDLL(None).syscall(call, 0, sched_attr, 0)


def keep_freed_memory() -> None:
    """Or glibc gives each large image's memory back, and the next one faults in every page."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def release_freed_memory() -> None:
    """For after the start, which needs more than the work does. The first frame keeps its pages."""
    if platform.libc_ver()[0] == "glibc":
        count, size = FIRST_FRAME
        kept = [b"\1" * size for _ in range(count)]
        ctypes.CDLL(None).malloc_trim(0)
        del kept
