import cv2
import numpy as np
import PIL.Image
import pytest

from contour_tracker_ros.evaluation.series import load_truth
from contour_tracker_ros.io.masks import Convention, read_seed, renumber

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
    assert (truth.convention.void is not None) == name.startswith("void")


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
    assert Convention.of([np.array([[0, 15, 15, 255]] * 2, np.uint8)]) == Convention(void=255)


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
