import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from contour_tracker_ros.cli import main
from contour_tracker_ros.evaluation.export.coco import encode_polygons, encode_rle
from contour_tracker_ros.io.masks.conventions import Meanings
from contour_tracker_ros.io.masks.seeds import Seeds
from made_runs import GREY, box_result, box_track, metric, write_run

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
        assert each["attributes"]["track_id"] == each["track_id"]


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


@pytest.mark.parametrize("ids", [(1, 249), (1, 255), (250, 251), (3, 300)])
def test_masks_read_back_as_seeds_with_their_ids(tmp_path, ids):
    result = box_result([box_track(n, (20 * place, 5, 9, 9)) for place, n in enumerate(ids)])
    assert export(write_run(tmp_path, [result]), "masks") == 0
    file = tmp_path / "export-masks/masks/000000.png"
    seed = Seeds.read(file.parent, Meanings()).take(file.stem, GREY, {})
    assert np.array_equal(seed, result.labels)
    with Image.open(file) as image:
        assert (image.mode == "P") == (max(ids) < 250)


def table(run, name):
    with (run / "export-csv" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_tracks_row_holds_over_a_hidden_stretch_and_a_change_of_frame(tmp_path):
    def seen(x, distance, frame="fixed", speed=2, **fields):
        fields |= metric((x, 0, 0), (speed, 0, 0), distance) | {"gap": distance - 0.5}
        return box_result([box_track(1, (0, 0, 9, 9), label="=1+1", **fields)], frame=frame)

    hidden = {"state": "occluded", "visible_box": (0, 0, 0, 0), "speed": 9}
    results = [
        *(seen(0, 5), seen(1, 4), seen(50, 1, **hidden), seen(2, 3)),  # 1 m, and 1 m unseen
        *(seen(-70, 4, "optical"), box_result([]), seen(9, 5)),  # 1 m, and an unknown way
    ]
    assert export(write_run(tmp_path, results, fps=2), "csv") == 0
    (row,) = table(tmp_path, "tracks.csv")
    assert row.pop("label") == "'=1+1"
    expected = {"first_s": 0, "last_s": 3, "frames": 6, "visible_frames": 5, "path_length_m": 3}
    expected |= {"mean_speed_m_s": 1.5, "top_speed_m_s": 2}
    expected |= {"closest_range_m": 3, "closest_at_s": 1.5, "closest_gap_m": 2.5}
    assert {name: float(row[name]) for name in expected} == expected
    points = [(p["visible"], p["coordinate_frame"], p["x_m"]) for p in table(tmp_path, "paths.csv")]
    assert points[2:5] == [("0", "fixed", "50.0"), ("1", "fixed", "2.0"), ("1", "optical", "-70.0")]


def test_without_metres_the_tables_have_pixels(tmp_path):
    tracks = [replace(box_track(n, (20 * n, 0, 9, 9)), velocity=(30, -40)) for n in (1, 2)]
    assert export(write_run(tmp_path, [box_result(tracks)] * 3), "csv", "--tracks", 2) == 0
    (row,) = table(tmp_path, "tracks.csv")
    assert [cell for name, cell in row.items() if "_px" in name] == ["10.0", "50.0", "50.0"]
    assert not any(cell for name, cell in row.items() if name.endswith(("_m", "_m_s")))
    assert [(p["x_px"], p["x_m"]) for p in table(tmp_path, "paths.csv")] == [("44.0", "")] * 3


def test_yolo_has_one_polygon_for_an_object_in_two_parts(run):
    labels = RESULTS[1].labels.copy()
    labels[:, 20:30] = 0
    cv2.imwrite(str(run / "masks/000001.png"), labels)
    assert export(run, "yolo") == 0
    out = run / "export-yolo"
    data = yaml.safe_load((out / "data.yaml").read_text())
    assert data == {"train": "images", "val": "images", "names": {0: "forklift", 1: "mover"}}
    assert len(list((out / "images").iterdir())) == 3
    assert (out / "labels/000000.txt").read_text() == ""
    lines = [line.split() for line in (out / "labels/000001.txt").read_text().splitlines()]
    assert [line[0] for line in lines] == ["1", "0"]
    ring = np.float32(lines[0][1:]).reshape(-1, 2) * np.float32([160, 120])
    inside = [
        [cv2.pointPolygonTest(ring, (x + 0.5, y + 0.5), False) > 0 for x in range(50)]
        for y in range(70)
    ]
    assert np.array_equal(inside, labels[:70, :50] == 1)


def test_yolo_without_the_input_has_the_labels_alone(tmp_path, capfd):
    assert export(write_run(tmp_path, RESULTS), "yolo") == 0
    assert "put its frames in" in capfd.readouterr().err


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
