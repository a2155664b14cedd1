import cv2
import numpy as np
import PIL.Image
import pytest

from contour_tracker_ros.evaluation.series import load_truth
from contour_tracker_ros.io.masks.conventions import Convention, Meanings, parse_values
from contour_tracker_ros.io.masks.reading import read_seed, renumber

TWO = np.zeros((40, 60), np.uint8)
TWO[5:20, 5:25], TWO[22:36, 30:55] = 1, 2
ONE = (TWO > 0).astype(np.uint8)
VOC_PALETTE = [0, 0, 0, 128, 0, 0, 0, 128, 0] + [224, 224, 192] * 253


def paletted(indices, palette):
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(palette)
    return picture


def looked_up(*values, dtype=np.uint8):
    return PIL.Image.fromarray(np.array(values, dtype)[TWO])


FORMS = {
    "binary.png": (looked_up(0, 1, 1), ONE),
    "white.PNG": (looked_up(0, 255, 255), ONE),
    "one bit.png": (PIL.Image.fromarray(ONE > 0), ONE),
    "white.bmp": (looked_up([0] * 3, [255] * 3, [255] * 3), ONE),
    "lossy.jpg": (looked_up(0, 255, 255), ONE),
    "blurred.png": (PIL.Image.fromarray(cv2.GaussianBlur(ONE * 255, (3, 3), 0.5)), ONE),
    "layer.png": (looked_up([255, 255, 255, 0], [0, 0, 0, 255], [0, 0, 0, 255]), ONE),
    "optimised.png": (paletted(1 - ONE, [255] * 3 + [0] * 3), ONE),
    "numbered.png": (looked_up(0, 1, 2), TWO),
    "greys.png": (looked_up(0, 128, 255), TWO),
    "palette.png": (paletted(TWO, VOC_PALETTE), TWO),
    "colours.png": (looked_up([0, 0, 0], [0, 0, 128], [128, 0, 0]), TWO),
    "sixteen.png": (looked_up(0, 255, 40000, dtype=np.uint16), TWO),
    "void.png": (paletted(np.where(TWO == 2, 255, TWO).astype(np.uint8), VOC_PALETTE), TWO % 2),
    "void sixteen.png": (looked_up(0, 1, 65535, dtype=np.uint16), TWO % 2),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_mask_gives_its_objects(tmp_path, name):
    picture, expected = FORMS[name]
    picture.save(tmp_path / name)
    truth = load_truth(tmp_path)
    assert np.array_equal(renumber(truth.convention.labels(truth.frames[0].read())), expected)
    assert np.array_equal(read_seed(tmp_path / name), expected)
    assert bool(truth.convention.void) == name.startswith("void")


def test_white_is_void_even_in_a_frame_without_objects(tmp_path):
    looked_up(0, 1, 255).save(tmp_path / "0.png")
    looked_up(0, 0, 255).save(tmp_path / "1.png")
    truth = load_truth(tmp_path)
    assert not truth.convention.labels(truth.frames[1].read()).any()


def test_masks_from_two_tools_in_one_folder_have_no_void(tmp_path):
    looked_up(0, 1, 1).save(tmp_path / "0.png")
    looked_up(0, 255, 255).save(tmp_path / "1.png")
    assert load_truth(tmp_path).convention == Convention()


@pytest.mark.parametrize("quality", [50, 90, 100])
def test_a_mask_that_was_a_jpeg_once(quality):
    jpeg = cv2.imencode(".jpg", ONE * 255, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    mask = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    assert np.array_equal(Convention.of([mask]).labels(mask), ONE)


def test_a_tiny_object_beside_the_void_is_no_blur():
    assert Convention.of([np.array([[0, 15, 15, 255]] * 2, np.uint8)]) == Convention(void=(255,))


def test_what_is_no_mask_is_named(tmp_path):
    photo = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    PIL.Image.fromarray(photo).save(tmp_path / "photo.png")
    PIL.Image.fromarray(photo).save(tmp_path / "lossy.png", "JPEG")
    PIL.Image.fromarray(photo[..., 0]).save(tmp_path / "grey.png")
    cv2.imwrite(str(tmp_path / "thermal.png"), photo[..., 0].astype(np.uint16) + 7000)
    looked_up(0, 0, 0).save(tmp_path / "black.png")
    (tmp_path / "text.png").write_text("no")
    for name, cause in [
        ("photo", "not a mask"),
        ("lossy", "not a mask"),
        ("grey", "not a mask"),
        ("thermal", "not a mask"),
        ("black", "is empty"),
        ("text", "not a JPEG"),
        ("absent", "No such file"),
    ]:
        with pytest.raises(ValueError, match=f"{name}.png.*{cause}"):
            read_seed(tmp_path / f"{name}.png")


RINGED = np.where(cv2.erode(ONE, np.ones((5, 5))), 1, 2 * ONE).astype(np.uint8)
PURPLE, YELLOW, CREAM = [68, 1, 84], [253, 231, 36], [224, 224, 192]


@pytest.mark.parametrize(
    ("layout", "values", "hint", "background", "void", "objects"),
    [
        (TWO, [0, 255, 50], "--background 0,50 --void 85,170", "0,50", "85,170", TWO % 2),
        (RINGED, [0, 255, 170], "CDnet", "0,50", "85,170", RINGED % 2),
        (TWO, [0, 85, 170], "--void none", None, "none", TWO),
        (TWO, [0, 2001, 10000], "--void 10000", None, "10000", TWO % 2),
        (TWO, [PURPLE, YELLOW, YELLOW], "--background '#440154'", "#440154", None, ONE),
        (TWO, [255, 0, 0], "--background '255'", "255", None, ONE),
        (TWO, [1, 2, 3], "--background '1'", "1", None, TWO),
        (RINGED, [0, 255, 128], "--void '128'", None, "128", RINGED % 2),
        (RINGED, [[0] * 3, [128, 0, 0], CREAM], "--void '#e0e0c0'", None, "#e0e0c0", RINGED % 2),
    ],
)
def test_masks_that_can_be_read_in_two_ways_name_the_options_that_decide(
    tmp_path, layout, values, hint, background, void, objects
):
    table = np.array(values, np.uint16 if np.max(values) > 255 else np.uint8)
    PIL.Image.fromarray(table[layout]).save(seed := tmp_path / "0.png")
    for read, path in (load_truth, tmp_path), (read_seed, seed):
        with pytest.raises(ValueError, match=hint):
            read(path)
    said = Meanings(*(text and parse_values(text) for text in (background, void)))
    assert np.array_equal(read_seed(seed, said), objects)
    truth = load_truth(tmp_path, said=said)
    mask = truth.frames[0].read()
    assert np.array_equal(renumber(truth.convention.labels(mask)), objects)
    is_void = (layout == 2) & (void not in (None, "none")) & (values[2] != 50)
    assert np.array_equal(truth.convention.is_void(mask), is_void)


def test_a_colour_has_the_same_id_in_every_mask(tmp_path):
    looked_up([0] * 3, [255] * 3, [200, 0, 0]).save(tmp_path / "0.png")
    looked_up([0] * 3, [0] * 3, [200, 0, 0]).save(tmp_path / "1.png")
    looked_up([0] * 3, [255] * 3, [0] * 3).save(tmp_path / "2.png")
    truth = load_truth(tmp_path)
    ids = [truth.convention.ids(frame.read()) for frame in truth.frames]
    assert np.array_equal(ids, [TWO, TWO * (TWO == 2), TWO * (TWO == 1)])
