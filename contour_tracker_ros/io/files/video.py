"""Read and write video files through PyAV. Nothing else needs that package, so import this late.

Without a usable PyAV, the import raises ImportError, whose text says what to install.
"""

import errno
import re
from bisect import insort
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

try:
    import av
except ImportError as error:
    raise ImportError("`pip install av`") from error
if tuple(map(int, re.findall(r"\d+", av.__version__)[:2])) < (14, 2):  # such as apt's python3-av
    raise ImportError(f"a newer PyAV than {av.__version__}: `pip install 'av>=14.2'`")

TICK = Fraction(1, 90_000)  # s; MPEG's usual time base
KEYFRAME_INTERVAL = 2.0  # s; a player that seeks has to decode from the keyframe before
# The fastest preset compresses less, which a quality a little under the default of 23 makes up for.
ENCODER = {"preset": "ultrafast", "crf": "25", "tune": "zerolatency", "threads": "1"}
SMALLEST_SIDE = 16  # px; one macroblock
SHORT_VIDEO = 0.95  # of the declared length, which some containers only estimate
LONG_INTERVAL = 1.25  # times the one before: there is room for a frame in it
TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg shows text files as a terminal


class Picture(NamedTuple):
    """A frame of a video, or the place where one was lost."""

    seconds: Fraction | None  # None if the file has no times
    frame: Any  # None if it cannot be decoded

    def image(self) -> np.ndarray:
        """As a player shows it: grey or BGR, and uint16 if it holds a sensor's raw counts."""
        layout = self.frame.format
        bits = layout.components[0].bits
        if len(layout.components) == 1 and not layout.has_palette:
            pixels = self.frame.to_ndarray(format="gray16le" if bits > 8 else "gray")
        elif bits > 10:  # ten bits are a phone's colours, which eight show well enough
            pixels = self.frame.to_ndarray(format="rgb48le")[..., ::-1]
        else:
            pixels = self.frame.to_ndarray(format="bgr24")
        return np.ascontiguousarray(_upright(pixels, self.frame.side_data.get("DISPLAYMATRIX")))


class VideoReader:
    """Raises ValueError if the file is no video. Lesser damage is told in `warnings`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 0
        self.duration = 0.0  # s from the first frame to the last; 0 if they have no times
        self.warnings: list[str] = []
        try:
            with _error_log() as log, self._open() as (container, stream):
                self._survey(container, stream)
                # The demuxer passes over what it cannot read, and says so only in its log.
                if errors := [text for _, name, text in log if name == container.format.name]:
                    self._warn(f"is cut off or damaged: {errors[0].strip()}")
        except (av.FFmpegError, LookupError) as error:
            if isinstance(error, PermissionError):
                raise
            raise ValueError(f"{path} is not a bag, nor a video that FFmpeg can read") from error

    def __iter__(self) -> Iterator[Picture]:
        with self._open() as (container, stream):
            times = _Times(container, stream, self._tick)
            for packet in self._packets(container, stream):
                times.expect(packet)
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    yield from times.fail(packet)
                    continue
                for frame in frames:
                    if frame.is_corrupt:
                        self._warn("has damaged frames, which the decoder has patched")
                    yield from times.place(frame)
            yield from times.finish()

    def pick(self, indices: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Some images of a video that has no B-frames, as a run's has none, in order.

        It decodes only from the keyframe before each, and leaves out those that are damaged.
        """
        with self._open() as (container, stream):
            needed: list[Any] = []
            packets = islice(self._packets(container, stream), max(indices, default=-1) + 1)
            for index, packet in enumerate(filter(None, packets)):
                if packet.is_keyframe:
                    needed.clear()
                needed.append(packet)
                if index in indices:
                    for each in needed:
                        frames = []
                        with suppress(av.FFmpegError):
                            frames = stream.decode(each)
                    needed.clear()
                    yield from ((index, Picture(None, frame).image()) for frame in frames[-1:])

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        # Absolute, since FFmpeg would take a leading `name:` for a protocol.
        name, local = str(self.path.resolve()), {"protocol_whitelist": "file"}
        with av.open(name, container_options=local, metadata_errors="replace") as container:
            stream: Any = container.streams.best("video")
            is_cover = stream and stream.disposition & av.stream.Disposition.attached_pic
            if not (stream and stream.codec_context) or is_cover or stream.name in TEXT_CODECS:
                raise LookupError
            stream.codec_context.thread_count = 1  # so that damage is patched alike in each run
            yield container, stream

    def _packets(self, container: Any, stream: Any) -> Iterator[Any]:
        """They end with None, which makes the decoder give up the frames that it holds."""
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except av.FFmpegError as error:
            self._warn(f"cannot be read to its end: {error.strerror}")
        yield None

    def _survey(self, container: Any, stream: Any) -> None:
        """A file's header may declare any rate, so this goes by the packets."""
        first, last = np.inf, -np.inf
        for packet in self._packets(container, stream):
            if packet is not None and not packet.is_discard:
                self.count += 1
                if packet.is_corrupt:
                    self._warn("is cut off or damaged: a packet is incomplete")
                if packet.pts is not None:
                    first, last = min(first, packet.pts), max(last, packet.pts)
        if not self.count:
            raise LookupError
        is_bare = container.format.flags & av.format.Flags.no_timestamps.value
        is_bare |= container.format.name.endswith("_pipe")  # joined images, as in a .mjpeg file
        self._tick = None if is_bare else stream.time_base  # FFmpeg makes up a bare stream's times
        if last > first and self._tick:
            self.duration = float((last - first) * self._tick)
        # Only in AVI is this count the length: trimming an MP4 file leaves it as it was.
        if container.format.name == "avi" and last - first + 2 < SHORT_VIDEO * stream.frames:
            self._warn(f"ends after {self.count} of its {stream.frames} frames")

    def _warn(self, text: str) -> None:
        if (warning := f"{self.path} {text}") not in self.warnings:
            self.warnings.append(warning)


class _Times:
    """Gives each decoded frame its time, and finds the packets that gave no frame."""

    def __init__(self, container: Any, stream: Any, tick: Fraction | None) -> None:
        self._tick = tick
        # AVI stores no display times, and FFmpeg cannot restore them for these codecs' B-frames.
        self._in_turn = container.format.name == "avi" and stream.name in ("h264", "hevc")
        self._waiting: list[int] = []  # times of the packets inside the decoder, in order
        self._failed: set[int] = set()
        self._lost: list[int] = []  # the latest that were given up
        self._last: int | None = None
        self._interval = np.inf

    def expect(self, packet: Any) -> None:
        if packet is not None and packet.pts is not None and not packet.is_discard:
            insort(self._waiting, packet.pts)

    def fail(self, packet: Any) -> Iterator[Picture]:
        if packet is None or packet.is_discard:
            return
        if packet.pts is None:
            yield Picture(None, None)
        else:
            self._failed.add(packet.pts)

    def place(self, frame: Any) -> Iterator[Picture]:
        time = frame.pts
        if self._in_turn:
            time = next((each for each in self._waiting if each not in self._failed), None)
        if time in self._lost:  # damage can make the decoder give a frame after its turn
            return
        if time is not None:
            # A trimmed file starts with packets that are never shown, and some codecs have
            # such packets between frames. Neither leaves a hole in the times.
            interval = 0 if self._last is None else time - self._last
            has_hole = interval > LONG_INTERVAL * self._interval
            since = -np.inf if self._last is None else self._last
            passed = [each for each in self._waiting if since < each < time]
            if has_hole or self._failed.intersection(passed):
                self._lost = passed or self._lost
                yield from (self._picture(each, None) for each in passed)
            elif interval > 0:
                self._interval = interval
            self._waiting = [each for each in self._waiting if each != time and each not in passed]
            self._failed.intersection_update(self._waiting)
            self._last = time
        yield self._picture(time, frame)

    def finish(self) -> Iterator[Picture]:
        if self._failed or len(self._waiting) > 1:  # one may be the last frame's second field
            yield from (self._picture(each, None) for each in self._waiting)

    def _picture(self, time: int | None, frame: Any) -> Picture:
        return Picture(None if time is None or self._tick is None else time * self._tick, frame)


class VideoWriter:
    """H.264 in MP4, as browsers play it, with each frame at its own time. Raises OSError.

    The file is fragmented until it is closed, so it plays even if the process is killed.
    """

    def __init__(self, path: Path, size: tuple[int, int], fps: float) -> None:
        self._path, self._size = path, size
        self._period = max(round(1 / fps / TICK), 1)
        self._last = -1
        options = {"movflags": "hybrid_fragmented+frag_keyframe", "flush_packets": "1"}
        with self._as_os_error():
            self._container = av.open(str(path.resolve()), "w", "mp4", container_options=options)
        rate = Fraction(fps).limit_denominator(1001)
        self._stream: Any = self._container.add_stream("libx264", rate=rate, options=ENCODER)
        # Halving the colours' resolution needs even sides.
        self._stream.width, self._stream.height = (max(s + s % 2, SMALLEST_SIDE) for s in size)
        self._stream.pix_fmt = "yuv420p"
        codec = self._stream.codec_context
        codec.time_base = self._stream.time_base = TICK
        codec.gop_size = max(round(KEYFRAME_INTERVAL * fps), 1)
        codec.colorspace = 6  # BT.601, as OpenCV converts; players would assume BT.709 for HD

    def write(self, image: np.ndarray, seconds: float) -> None:
        """8-bit BGR. An image of another size than the first is scaled."""
        if image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size)
        right, below = self._stream.width - self._size[0], self._stream.height - self._size[1]
        if right or below:
            image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
        planes: np.ndarray = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = self._last = max(round(seconds / TICK), self._last + 1)
        frame.time_base = TICK
        self._encode(frame)

    def close(self) -> None:
        with self._as_os_error(), self._container:
            self._encode(None)

    def _encode(self, frame: Any) -> None:
        with self._as_os_error():
            for packet in self._stream.encode(frame):
                packet.duration = self._period  # counts only for the last frame
                self._container.mux(packet)

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(errno.EIO, error.strerror, str(self._path)) from error


@contextmanager
def _error_log() -> Iterator[list[tuple[int, str, str]]]:
    level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as log:
            yield log
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skips)


def _upright(pixels: np.ndarray, display_matrix: Any) -> np.ndarray:
    """The matrix shows the pixel x, y at ax + cy, bx + dy."""
    if display_matrix is None:
        return pixels
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(display_matrix), np.int32).reshape(3, 3).tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
