import os
from functools import partial

import cv2
import numpy as np
import pytest

from bag_writing import KINDS, write_bag
from commands import assert_refused, details, lines, masks, run
from contour_tracker_ros import scenes
from contour_tracker_ros.cli.batch import run_tasks


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Three robots' bags, two of them under one name, and a run of each by a single process."""
    root, bags = tmp_path_factory.mktemp("fleet"), {}
    shots = list(scenes.crowd(1, (320, 180), 14))
    for index, kind in enumerate(KINDS):
        (root / kind).mkdir()
        frames = [(round(shot.stamp * 1e9), shot.image) for shot in shots[index:]]
        bag = write_bag(root / kind / "drive", {"/camera": frames}, kind)
        alone = root / kind / "alone"
        assert run("track", bag, "--out", alone) == 0
        assert details(alone)["tracks"]
        bags[bag] = alone
    return bags


def assert_same_as_alone(fleet, out):
    for bag, alone in fleet.items():
        folder = out / bag.parent.name / bag.name
        assert details(folder)["complete"] and (folder / "report.html").exists()
        assert lines(folder) == lines(alone) and np.array_equal(masks(folder), masks(alone))


def test_a_bad_input_fails_alone_and_a_rerun_skips_what_is_complete(fleet, tmp_path, capfd):
    (broken := tmp_path / "broken.mcap").write_text("no bag")
    out = tmp_path / "out"
    assert run("track", broken, *fleet, "--out", out, "--jobs", "2") == 1
    message = capfd.readouterr().err
    assert "not an MCAP file" in message and "1 of 4 inputs failed" in message
    assert_same_as_alone(fleet, out)

    stopped = out / "mcap" / "drive" / "run.json"
    stopped.write_text(stopped.read_text().replace('"complete": true', '"complete": false'))
    assert run("track", *fleet, "--out", out, "--jobs", "2") == 0
    assert capfd.readouterr().out.count("already complete") == 2
    assert_same_as_alone(fleet, out)

    assert run("track", *fleet, "--out", out, "--jobs", "2", "--set", "max_tracks=2") == 1
    assert capfd.readouterr().err.count(", not 2; use --overwrite") == 3
    assert_refused(capfd, "single input", "track", *fleet, "--out", out, "--seed", broken)


def test_a_rerun_notices_that_the_ignore_mask_was_repainted(fleet, tmp_path, capfd):
    bag, alone = next(iter(fleet.items()))
    mask, file = np.zeros(masks(alone)[0].shape, np.uint8), tmp_path / "arm.png"
    command = "track", bag, "--out", tmp_path / "out", "--jobs", "1", "--set", f"ignore_mask={file}"
    for rows, code in (2, 0), (2, 0), (4, 1):
        mask[:rows] = 255
        cv2.imwrite(str(file), mask)
        assert run(*command) == code
    assert "has a run with ignore_mask_file" in capfd.readouterr().err


def test_a_dask_cluster_gives_the_results_of_one_process(fleet, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path / "dask"),
    ) as cluster:
        monkeypatch.chdir(tmp_path)  # which is not the workers' folder
        assert run("track", *fleet, "--out", "out", "--scheduler", cluster.scheduler_address) == 0
        workers = cluster.scheduler.workers.values()
        assert cluster.scheduler.n_tasks == 3 and len(workers) == 2
    assert_same_as_alone(fleet, tmp_path / "out")


def test_a_task_that_takes_its_process_with_it_fails_alone():
    tasks = {"fine": partial(int, "7"), "crash": partial(os._exit, 1)}
    outcomes = {name: (value, error) for name, value, error in run_tasks(tasks, 2, None)}
    assert outcomes["fine"] == (7, None) and "crashed" in outcomes["crash"][1]
