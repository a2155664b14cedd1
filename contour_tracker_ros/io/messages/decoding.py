"""Turn sensor_msgs' Image and CompressedImage into arrays, for topics and bags alike.

Messages are duck-typed, so those of rclpy and of rosbags both work. Every function raises
ValueError with the cause if it cannot decode. An array may be a view of its message's data.
"""

import io
import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.limits import MAX_SIDE

FILE_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth: a format code, then A and B of A / (v - B)
_RVL_HEADER = struct.Struct("<II")  # the width and the height
# What other transports and video encoders put into a CompressedImage, by a word of its format.
_UNREADABLE = {"zstd": "zstd", "264": "H.264", "avc": "H.264", "265": "H.265", "hevc": "H.265"}
_VIDEO_STARTS = b"\0\0\1", b"\0\0\0\1"  # of H.264 and H.265
# BT.601 in video range, as OpenCV converts the other YUV layouts. It has no code for NV24.
_YUV_GAINS = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR = np.column_stack([_YUV_GAINS, -_YUV_GAINS @ [16, 128, 128]])


class _Layout(NamedTuple):
    sample: str  # numpy's type code, without a byte order
    channels: int
    to_bgr: int | None = None  # for cv2.cvtColor


_TWO_PLANES = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_PIXEL_PAIRS = {
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
}
# ROS names a mosaic from its first pixel, OpenCV from the second pixel of the second row.
_MOSAICS = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}


def _unsigned_layouts(bits: int) -> dict[str, _Layout]:
    sample = f"u{bits // 8}"
    return {
        f"mono{bits}": _Layout(sample, 1),
        f"bgr{bits}": _Layout(sample, 3),
        f"rgb{bits}": _Layout(sample, 3, cv2.COLOR_RGB2BGR),
        f"bgra{bits}": _Layout(sample, 4, cv2.COLOR_BGRA2BGR),
        f"rgba{bits}": _Layout(sample, 4, cv2.COLOR_RGBA2BGR),
        f"{bits}uc1": _Layout(sample, 1),
        f"{bits}uc3": _Layout(sample, 3),
        f"{bits}uc4": _Layout(sample, 4, cv2.COLOR_BGRA2BGR),
        **{f"{name}{bits}": _Layout(sample, 1, code) for name, code in _MOSAICS.items()},
    }


_LAYOUTS = {
    **_unsigned_layouts(8),
    **_unsigned_layouts(16),
    **{name: _Layout("u1", 2, code) for name, code in _PIXEL_PAIRS.items()},
    **{name: _Layout("u1", 1, code) for name, code in _TWO_PLANES.items()},
    "32sc1": _Layout("i4", 1),
    "32fc1": _Layout("f4", 1),
}


def seconds(stamp: Any) -> float:
    return (int(stamp.sec) * 10**9 + int(stamp.nanosec)) / 10**9


def decode_image(message: Any) -> np.ndarray:
    """A camera's picture: grey or BGR, uint8 or uint16."""
    image = _pixels(message)
    if image.dtype not in (np.uint8, np.uint16):
        raise ValueError(f"{_kind(message)} holds {image.dtype} values, not a camera's picture")
    return image


def decode_labels(message: Any) -> np.ndarray:
    """A label image: one channel of uint8 or uint16."""
    if _is_compressed(message) and bytes(message.data[:2]) == _JPEG_START:
        raise ValueError("labels cannot be JPEG, which changes their values; use PNG or raw")
    labels = _pixels(message)
    if labels.ndim == 3 and (labels == labels[..., :1]).all():
        labels = labels[..., 0]
    if labels.ndim == 3 or labels.dtype.kind == "f":
        raise ValueError(f"labels must be one channel of whole numbers, not {_kind(message)}")
    if labels.dtype == np.int32:
        if labels.min() < 0 or labels.max() > np.iinfo(np.uint16).max:
            raise ValueError(f"labels must be 0 to 65535, not {labels.min()} to {labels.max()}")
        return labels.astype(np.uint16)
    return labels


def decode_depth(message: Any, scale: float | None = None) -> np.ndarray:
    """Uint16 millimetres or float32 metres. `scale` is the message's unit, as for `in_metres`."""
    if _is_compressed(message) and not len(message.data):
        raise ValueError("the message is empty; image_transport sends depth on compressedDepth")
    depth = _unpack_depth(message) if _is_packed_depth(message) else _pixels(message)
    if depth.ndim != 2 or depth.dtype not in (np.uint16, np.float32):
        raise ValueError(f"depth must be 16UC1 in mm or 32FC1 in m, not {_kind(message)}")
    return in_metres(depth, scale) if scale else depth


def decode_file(data: bytes, flags: int = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) -> np.ndarray:
    """The pixels in the bytes of an image file: grey or BGR, at the file's own depth."""
    import PIL.Image  # late, since a node with raw images never needs its 4 MB

    stream = io.BytesIO(data)
    try:
        # This reads only the header, so an oversized image is refused before it takes memory.
        width, height = PIL.Image.open(stream, formats=FILE_FORMATS).size
    except PIL.Image.DecompressionBombError:
        raise ValueError(f"the image is far over the limit of {MAX_SIDE} pixels a side") from None
    except (OSError, ValueError):
        raise ValueError(f"the {len(data)} bytes are not a JPEG, PNG or other image") from None
    _check_size(width, height)
    # OpenCV 4 would fill the rest of a cut-off JPEG with grey, and say nothing.
    if data.startswith(_JPEG_START) and data.find(_JPEG_END, stream.tell()) < 0:
        raise ValueError(f"the JPEG is truncated after {len(data)} bytes")
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError(f"the {width}x{height} image is truncated or corrupt")
    return image


def _is_compressed(message: Any) -> bool:
    return not hasattr(message, "encoding")


def _is_packed_depth(message: Any) -> bool:
    return _is_compressed(message) and "compressedDepth" in message.format


def _kind(message: Any) -> str:
    return repr(message.format if _is_compressed(message) else message.encoding)


def _check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"the image is {width}x{height}; each side must be 1 to {MAX_SIDE}")


def _pixels(message: Any) -> np.ndarray:
    if not _is_compressed(message):
        return _raw_pixels(message)
    if _is_packed_depth(message):
        raise ValueError(f"{_kind(message)} is depth, not a picture")
    # camera_info describes the sensor's rows, so an orientation tag must not turn them.
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        image = decode_file(bytes(message.data), flags)
    except ValueError:
        if codec := _unreadable_codec(message):
            raise ValueError(
                f"the image is compressed with {codec}; use the camera's raw, JPEG or PNG topic"
            ) from None
        raise
    # The bytes say everything but this: image_transport compresses a mosaic as it is, unless the
    # format ends by saying that it was made grey first.
    mosaic = _MOSAICS.get(message.format[: len("bayer_rggb")])
    is_mosaic = image.ndim == 2 and "compressed mono" not in message.format
    return _to_bgr(image, mosaic, message) if mosaic and is_mosaic else image


def _unreadable_codec(message: Any) -> str:
    named = [codec for word, codec in _UNREADABLE.items() if word in message.format.lower()]
    if named:
        return named[0]
    return "H.264 or H.265" if bytes(message.data[:4]).startswith(_VIDEO_STARTS) else ""


def _raw_pixels(message: Any) -> np.ndarray:
    encoding, width, height = message.encoding.lower(), int(message.width), int(message.height)
    if encoding not in (*_LAYOUTS, "nv24"):
        raise ValueError(f"the encoding {_kind(message)} is unknown")
    _check_size(width, height)
    if encoding == "nv24":
        return _nv24_pixels(message, width, height)
    has_two_planes = encoding in _TWO_PLANES
    if (has_two_planes and (width % 2 or height % 2)) or (encoding in _PIXEL_PAIRS and width % 2):
        raise ValueError(f"{encoding} needs an even size, not {width}x{height}")

    layout = _LAYOUTS[encoding]
    sample = np.dtype((">" if message.is_bigendian else "<") + layout.sample)
    rows = height * 3 // 2 if has_two_planes else height
    pixel = layout.channels * sample.itemsize
    step = int(message.step) or width * pixel  # hand-written publishers leave it unset
    if step < width * pixel:
        raise ValueError(f"a step of {step} bytes is too short for {width} pixels of {encoding}")
    needed = (rows - 1) * step + width * pixel
    if len(message.data) < needed:
        raise ValueError(
            f"the data is truncated: {width}x{height} {encoding} with a step of {step} "
            f"needs {needed} bytes, and has {len(message.data)}"
        )
    view: np.ndarray = np.ndarray(
        (rows, width, layout.channels), sample, message.data, strides=(step, pixel, sample.itemsize)
    )
    view = view[..., 0] if layout.channels == 1 else view
    image = np.require(view, layout.sample, ["C_CONTIGUOUS", "ALIGNED"])
    return image if layout.to_bgr is None else _to_bgr(image, layout.to_bgr, message)


def _nv24_pixels(message: Any, width: int, height: int) -> np.ndarray:
    """A plane of Y, then one of U and V for every pixel, whose rows are twice as long."""
    data = np.frombuffer(message.data, np.uint8)
    # Drivers give as the step a row of Y, or the bytes that a row of pixels takes in all.
    step = int(message.step) if width <= message.step < 2 * width else width
    if len(data) < 3 * step * height:
        raise ValueError(
            f"the data is truncated: {width}x{height} nv24 needs {3 * step * height} bytes, "
            f"and has {len(data)}"
        )
    luma = data[: step * height].reshape(height, step, 1)
    chroma = data[step * height : 3 * step * height].reshape(height, step, 2)
    return cv2.transform(np.dstack([luma[:, :width], chroma[:, :width]]), _YUV_TO_BGR)


def _to_bgr(image: np.ndarray, code: int, message: Any) -> np.ndarray:
    try:
        return cv2.cvtColor(image, code)
    except cv2.error as error:
        raise ValueError(f"{_kind(message)} cannot be converted: {error.err}") from error


def _unpack_depth(message: Any) -> np.ndarray:
    """image_transport's compressedDepth: millimetres, or inverse depth for floats."""
    data = bytes(message.data)
    body = data[_DEPTH_HEADER.size :]
    if "rvl" in message.format and len(body) >= _RVL_HEADER.size:
        from contour_tracker_ros.vision.rvl import decode_rvl  # late, since it loads numba

        _check_size(*_RVL_HEADER.unpack_from(body))
        levels = decode_rvl(body[_RVL_HEADER.size :], *_RVL_HEADER.unpack_from(body))
    else:
        levels = decode_file(body)
    if not message.format.startswith("32F"):
        return levels
    _, a, b = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(levels > 0, a / (levels.astype(np.float32) - b), 0).astype(np.float32)
