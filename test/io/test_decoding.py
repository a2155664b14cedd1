import array
import struct
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from contour_tracker_ros.geometry.registration import in_metres
from contour_tracker_ros.io.messages.decoding import decode_depth, decode_image, decode_labels
from robot_bags import rvl

ORANGE = {"b": 20, "g": 120, "r": 230, "a": 255}
ORANGE_YUV = {"y": 138, "u": 68, "v": 183}  # BT.601, video range


def raw(encoding, samples, padding=0, big_endian=False, **changes):
    stored = samples.astype(samples.dtype.newbyteorder(">" if big_endian else "<"))
    rows = [row.tobytes() + b"\xab" * padding for row in stored]
    fields = {
        "height": samples.shape[0],
        "width": samples.shape[1],
        "encoding": encoding,
        "is_bigendian": big_endian,
        "step": len(rows[0]),
        "data": array.array("B", b"".join(rows)),
    }
    return SimpleNamespace(**fields | changes)


def compressed(image, suffix=".png", text="png", prefix=b""):
    return SimpleNamespace(format=text, data=prefix + cv2.imencode(suffix, image)[1].tobytes())


def noise(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("padding", [0, 1, 7])
@pytest.mark.parametrize("bits", [8, 16])
def test_plain_encodings_are_exact(bits, padding, big_endian):
    bgra = noise((5, 7, 4), np.dtype(f"uint{bits}"))
    cases = {
        f"mono{bits}": 0,
        f"{bits}UC1": 0,
        f"bgr{bits}": [0, 1, 2],
        f"{bits}UC3": [0, 1, 2],
        f"rgb{bits}": [2, 1, 0],
        f"bgra{bits}": [0, 1, 2, 3],
        f"{bits}UC4": [0, 1, 2, 3],
        f"rgba{bits}": [2, 1, 0, 3],
    }
    for encoding, channels in cases.items():
        image = decode_image(raw(encoding, bgra[..., channels], padding, big_endian))
        assert image.dtype == bgra.dtype, encoding
        assert np.array_equal(image, bgra[..., 0] if channels == 0 else bgra[..., :3]), encoding


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bits", [8, 16])
def test_a_mosaic_of_one_colour_gives_that_colour(pattern, bits):
    cell = np.array([ORANGE[letter] for letter in pattern], f"uint{bits}").reshape(2, 2)
    mosaic, name = np.tile(cell, (4, 5)), f"bayer_{pattern}{bits}"
    for message in raw(name, mosaic, 3, True), compressed(mosaic, text=f"{name}; png compressed"):
        assert (decode_image(message) == (20, 120, 230)).all()


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("uyvy", "uyvy"), ("yuv422", "uyvy"), ("yuyv", "yuyv"), ("yuv422_yuy2", "yuyv")],
)
def test_packed_yuv(encoding, order):
    pair = np.array([ORANGE_YUV[letter] for letter in order], np.uint8).reshape(2, 2)
    image = decode_image(raw(encoding, np.tile(pair, (4, 3, 1)), padding=5))
    assert image.shape == (4, 6, 3)
    assert np.abs(image - np.array([20, 120, 230])).max() <= 2


@pytest.mark.parametrize(("encoding", "order"), [("nv12", "uv"), ("nv21", "vu")])
def test_planar_yuv(encoding, order):
    chroma = np.tile([ORANGE_YUV[letter] for letter in order], (2, 3))
    planes = np.vstack([np.full((4, 6), ORANGE_YUV["y"]), chroma]).astype(np.uint8)
    image = decode_image(raw(encoding, planes, padding=2, height=4))
    assert image.shape == (4, 6, 3)
    assert np.abs(image - np.array([20, 120, 230])).max() <= 2


@pytest.mark.parametrize(("padding", "step"), [(0, 5), (3, 8), (0, 15), (0, 0)])
def test_nv24_has_a_colour_for_every_pixel(padding, step):
    yuv = np.full((3, 5 + padding, 3), [ORANGE_YUV[letter] for letter in "yuv"], np.uint8)
    yuv[1, 2] = 235, 128, 128
    data = yuv[..., 0].tobytes() + yuv[..., 1:].tobytes()
    expected = np.full((3, 5, 3), (20, 120, 230))
    expected[1, 2] = 255
    image = decode_image(raw("nv24", yuv[:, :5, 0], data=data, step=step))
    assert np.abs(image - expected).max() <= 2


def test_a_mosaic_that_was_made_grey_before_its_compression_stays_grey():
    grey = cv2.GaussianBlur(noise((16, 16)), (0, 0), 2)
    image = decode_image(compressed(grey, ".jpg", "bayer_rggb8; jpeg compressed mono8"))
    assert image.shape == grey.shape
    assert np.abs(image.astype(int) - grey).max() <= 3


@pytest.mark.parametrize(
    "encoding", ["rgb8", "bgra8", "rgba8", "bayer_rggb8", "bayer_grbg8", "yuv422"]
)
def test_agrees_with_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    channels = bridge.encoding_to_dtype_with_channels(encoding)[1]
    message = raw(encoding, noise((8, 12, channels)).squeeze())
    message.data = message.data.tobytes()
    assert np.array_equal(decode_image(message), bridge.imgmsg_to_cv2(message, "bgr8"))


@pytest.mark.parametrize("container", [bytes, lambda data: np.frombuffer(data, np.uint8)])
def test_data_may_be_any_buffer_and_the_step_unset(container):
    image = noise((3, 4, 3))
    message = raw("bgr8", image, data=container(image.tobytes()), step=0)
    assert np.array_equal(decode_image(message), image)


def test_compressed_images_are_told_by_their_bytes():
    for image in noise((6, 8)), noise((6, 8, 3)), noise((6, 8), np.uint16):
        assert np.array_equal(decode_image(compressed(image, text="rgb8; jpeg")), image)
    assert decode_image(compressed(noise((6, 8, 4)))).shape == (6, 8, 3)
    padded = compressed(noise((6, 8, 3)), ".jpg", "")
    padded.data += bytes(100)
    assert decode_image(padded).shape == (6, 8, 3)


def cut(message):
    message.data = message.data[: len(message.data) * 3 // 4]
    return message


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cut(raw("bgr8", noise((4, 4, 3)))), "truncated.*needs 48 bytes, and has 36"),
        (cut(compressed(noise((64, 64, 3)), ".jpg")), "truncated"),
        (cut(compressed(noise((64, 64, 3)))), "truncated or corrupt"),
        (SimpleNamespace(format="h264", data=b"\0\0\0\1abc"), "with H.264; use the"),
        (SimpleNamespace(format="", data=b"\0\0\1abc"), "with H.264 or H.265"),
        (SimpleNamespace(format="zstd", data=bytes(range(40))), "with zstd"),
        (SimpleNamespace(format="jpeg", data=b"abc"), "not a JPEG, PNG"),
        (raw("nv24", noise((4, 4))), "needs 48 bytes, and has 16"),
        (SimpleNamespace(format="jpeg", data=b""), "0 bytes"),
        (raw("cmyk", noise((4, 4))), "'cmyk' is unknown"),
        (raw("bgr8", noise((4, 4, 3)), step=4), "step of 4 bytes is too short"),
        (raw("mono8", noise((4, 4)), width=0), "0x4"),
        (raw("mono8", noise((4, 4)), width=100_000), "100000x4.*8192"),
        (compressed(np.zeros((2, 9000), np.uint8)), "9000x2.*8192"),
        (raw("yuyv", noise((4, 3, 2))), "even size"),
        (raw("32FC1", np.ones((4, 4), np.float32)), "not a camera's picture"),
        (compressed(noise((4, 4), np.uint16), text="16UC1; compressedDepth"), "is depth"),
    ],
)
def test_a_bad_frame_names_its_cause(message, cause):
    with pytest.raises(ValueError, match=cause):
        decode_image(message)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tiff", ".bmp"])
def test_damage_anywhere_gives_an_image_or_a_value_error(suffix):
    rng, clean, refused = np.random.default_rng(1), compressed(noise((16, 16, 3)), suffix).data, 0
    for _ in range(150):
        data = np.frombuffer(clean, np.uint8).copy()
        data[rng.integers(0, len(data), 8)] = rng.integers(0, 256, 8)
        try:
            assert decode_image(SimpleNamespace(format="", data=data)).ndim in (2, 3)
        except ValueError:
            refused += 1
    assert refused


def test_labels_keep_their_values():
    labels = np.array([[0, 1], [2, 200]], np.uint8)
    for message in (
        raw("mono8", labels),
        raw("32SC1", labels.astype(np.int32), big_endian=True),
        raw("bgr8", np.dstack([labels] * 3)),
        compressed(labels.astype(np.uint16)),
    ):
        assert decode_labels(message).tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (compressed(noise((8, 8)), ".jpg"), "cannot be JPEG"),
        (raw("rgb8", noise((4, 4, 3))), "one channel"),
        (raw("32SC1", np.array([[-1, 3]], np.int32)), "-1 to 3"),
    ],
)
def test_unusable_labels(message, cause):
    with pytest.raises(ValueError, match=cause):
        decode_labels(message)


def test_depth_is_metres_with_nan_in_holes():
    millimetres = np.array([[0, 500, 2000]], np.uint16)
    inverse = np.array([[0, 210, 60]], np.uint16)  # 100 / depth + 10
    header = struct.pack("<iff", 0, 100, 10)
    for message in (
        raw("16UC1", millimetres, 1, True),
        raw("32FC1", np.array([[np.inf, 0.5, 2]], np.float32), 2, True),
        compressed(millimetres, text="16UC1; compressedDepth", prefix=header),
        compressed(inverse, text="32FC1; compressedDepth png", prefix=header),
        SimpleNamespace(format="16UC1; compressedDepth rvl", data=header + rvl(millimetres)),
        SimpleNamespace(format="32FC1; compressedDepth rvl", data=header + rvl(inverse)),
    ):
        depth = in_metres(decode_depth(message))
        assert depth.dtype == np.float32
        np.testing.assert_allclose(depth, [[np.nan, 0.5, 2]], rtol=1e-6)
    with pytest.raises(ValueError, match="16UC1 in mm or 32FC1 in m, not 'mono8'"):
        decode_depth(raw("mono8", noise((2, 2))))
    with pytest.raises(ValueError, match="is empty.*compressedDepth"):
        decode_depth(SimpleNamespace(format="16UC1; jpeg compressed mono8", data=b""))


def test_rvl_is_exact_and_damage_gives_an_image_or_a_value_error():
    def decode(body):
        message = SimpleNamespace(format="16UC1; compressedDepth rvl", data=bytes(12) + body)
        return decode_depth(message)

    rng = np.random.default_rng(0)
    pixels = noise((9, 14), np.uint16) * (rng.random((9, 14)) < 0.7)
    clean = rvl(pixels)
    assert np.array_equal(decode(clean), pixels)
    for length in range(len(clean)):
        with pytest.raises(ValueError):
            decode(clean[:length])
    for body in clean[:8] + b"\xff" * 400, clean[:8] + bytes(400), b"\xff" * 8 + clean[8:]:
        with pytest.raises(ValueError, match="truncated or corrupt|each side must be"):
            decode(body)
    for _ in range(200):
        damaged = np.frombuffer(clean, np.uint8).copy()
        damaged[rng.integers(8, len(clean), 3)] = rng.integers(0, 256, 3)
        with suppress(ValueError):
            assert decode(damaged.tobytes()).shape == pixels.shape
