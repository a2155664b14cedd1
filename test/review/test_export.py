import json

import cv2
import numpy as np
import pytest
from PIL import Image

from contour_tracker_ros.cli import main
from contour_tracker_ros.io.coco import encode_polygons, encode_rle
from made_runs import GREY, box_result, box_track, write_run

HALF_HIDDEN = {"visible_box": (100, 20, 10, 30), "label": "forklift"}
RESULTS = [
    box_result([]),
    box_result([box_track(1, (10, 20, 30, 40)), box_track(7, (100, 20, 20, 30), **HALF_HIDDEN)]),
    box_result([box_track(1, (12, 20, 30, 40), state="occluded", visible_box=(0, 0, 0, 0))]),
]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "frames").mkdir()
    for index in range(3):
        cv2.imwrite(str(tmp_path / "frames" / f"{index:06d}.bmp"), GREY + index)
    return write_run(tmp_path / "run", RESULTS, input=str(tmp_path / "frames"))


def export(run, kind, *options):
    return main(["export", str(run), "--format", kind, *map(str, options)])


def blobs(seed):
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal(rng.integers(1, 200, 2))
    return cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.1, 9)) > 0


def test_run_lengths_are_pycocotools_own():
    tools = pytest.importorskip("pycocotools.mask")
    for mask in [*map(blobs, range(50)), np.ones((3, 400), bool), np.zeros((2, 2), bool)]:
        expected = tools.encode(np.asfortranarray(mask, np.uint8))
        assert encode_rle(mask) == expected | {"counts": expected["counts"].decode()}


def test_polygons_are_few_points_and_keep_small_parts():
    tools = pytest.importorskip("pycocotools.mask")
    disc = np.hypot(*np.ogrid[-50:50, -50:50]) < 40
    specks = np.zeros((100, 100), bool)
    specks[0, 0] = specks[99, 50:] = specks[20:23, 20:22] = True
    for mask, least in (disc, 0.98), (specks, 1):
        polygons = encode_polygons(mask)
        drawn = tools.merge(tools.frPyObjects(polygons, 100, 100))
        assert tools.iou([drawn], [encode_rle(mask)], [0]) >= least
        assert sum(map(len, polygons)) <= 2 * 40


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
@pytest.mark.parametrize("options", [(), ("--polygons",)])
def test_coco_reads_back_as_the_visible_masks(run, options):
    tools = pytest.importorskip("pycocotools.coco")
    assert export(run, "coco", *options) == 0
    coco = tools.COCO(str(run / "export-coco/annotations.json"))
    assert [each["file_name"] for each in coco.imgs.values()] == [f"00000{i}.bmp" for i in range(3)]
    found = [
        (each["image_id"], coco.cats[each["category_id"]]["name"], each["bbox"], each["area"])
        for each in coco.anns.values()
    ]
    assert found == [(2, "mover", [10, 20, 30, 40], 1200), (2, "forklift", [100, 20, 10, 30], 300)]
    for each in coco.anns.values():
        assert np.array_equal(coco.annToMask(each), RESULTS[1].labels == each["track_id"])


def test_mot_counts_from_one_and_has_whole_boxes(run):
    assert export(run, "mot", "--images") == 0
    assert (run / "export-mot/tracks.txt").read_text().splitlines() == [
        "2,1,11.00,21.00,30.00,40.00,0.90,-1,-1,-1",
        "2,7,101.00,21.00,20.00,30.00,0.90,-1,-1,-1",
        "3,1,13.00,21.00,30.00,40.00,0.90,-1,-1,-1",
    ]
    assert np.array_equal(cv2.imread(str(run / "export-mot/images/000003.png")), GREY + 2)


def test_an_unreadable_frame_keeps_its_number(tmp_path):
    write_run(tmp_path, RESULTS, skipped=[{"name": "000001b", "cause": "cut off"}])
    assert export(tmp_path, "mot", "--tracks", 1) == 0
    rows = np.loadtxt(tmp_path / "export-mot/tracks.txt", delimiter=",")
    assert rows[:, :2].tolist() == [[2, 1], [4, 1]]


def test_masks_are_coloured_and_keep_ids_past_255_apart(tmp_path):
    ids = [(n, n + 1) for n in range(1, 300, 2)]
    results = [box_result([box_track(n, (n % 2 * 20, 0, 9, 9)) for n in pair]) for pair in ids]
    assert export(write_run(tmp_path, results), "masks") == 0
    tracks = json.loads((tmp_path / "export-masks/export.json").read_text())["tracks"]
    assert [track["value"] for track in tracks[:255]] == list(range(1, 256))
    for track in tracks[250:]:
        with Image.open(tmp_path / "export-masks/masks" / f"{track['first']}.png") as image:
            mask = results[int(track["first"])].labels == track["id"]
            assert np.array_equal(np.array(image) == track["value"], mask)
            assert np.array(image.convert("RGB"))[mask].max() == 255


def test_nothing_is_replaced_unasked_or_by_a_failure(run, tmp_path, capfd):
    def refused(cause, *arguments):
        return export(run, *arguments) == 1 and cause in capfd.readouterr().err

    assert refused("not from an earlier export", "masks", "--out", run, "--overwrite")
    assert refused("has no track 3; its ids run from 1 to 7", "mot", "--tracks", 1, 3)
    assert refused("only for --format coco", "mot", "--polygons")
    out = tmp_path / "labels"
    assert export(run, "mot", "--out", out) == 0
    assert refused("--overwrite", "mot", "--out", out)
    (tmp_path / "frames/000002.bmp").unlink()
    assert refused(
        "no longer has the frame 000002", "coco", "--out", out, "--images", "--overwrite"
    )
    assert {path.name for path in out.iterdir()} == {"export.json", "tracks.txt"}
    (out / "notes.txt").touch()
    assert export(run, "masks", "--out", out, "--overwrite") == 0
    assert {path.name for path in out.iterdir()} == {"export.json", "masks", "notes.txt"}
    (out / "images").mkdir()
    assert refused("images is not from an earlier", "mot", "--out", out, "--images", "--overwrite")
    assert export(run, "mot", "--out", out, "--overwrite") == 0
    assert (out / "images").exists() and not (out / "masks").exists()
