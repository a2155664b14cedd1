"""The demo scene, recorded as a robot with a RealSense would record it."""

import numpy as np

from commands import details, lines, masks, run
from contour_tracker_ros import scenes
from robot_bags import ALIGNED, COLOUR, IMAGE, OPTICAL, Recording, shifted

FPS = 15
SETTLING = 0.5  # s that a track's velocity is given to converge
# The camera is mounted ahead of and above the robot's centre, and looks along its x.
MOUNT = shifted(0.2, 0.0, 0.4)


def record(shots, path):
    recording = Recording("mcap")
    for shot in shots:
        common = {"matrix": shot.matrix, "delay": 0.03}
        recording.image(IMAGE, shot.stamp, shot.image[..., ::-1], encoding="rgb8", **common)
        recording.image(ALIGNED, shot.stamp, shot.depth, encoding="16UC1", **common)
    stamps = np.arange(0, shots[-1].stamp + 0.02, 0.02).tolist()
    for stamp, pose in zip(stamps, scenes.poses(stamps), strict=True):
        robot = pose @ np.linalg.inv(MOUNT @ OPTICAL)
        recording.transform("/tf", stamp, "odom", "base_link", robot, delay=0.005)
    recording.transform("/tf_static", 0, "base_link", "camera_link", MOUNT)
    recording.transform("/tf_static", 0, "camera_link", COLOUR, OPTICAL, delay=0.2)
    return recording.write(path)


def test_a_bag_gives_places_and_velocities_in_odom_unasked(tmp_path, capfd):
    shots, out = list(scenes.render("demo", fps=FPS)), tmp_path / "out"
    assert run("track", record(shots, tmp_path / "drive"), "--out", out) == 0
    assert f"Depth: {ALIGNED}" in capfd.readouterr().out and not details(out)["warnings"]
    assert details(out)["fixed_frame"] == "odom"

    errors, births = {}, {}
    for shot, line, labels in zip(shots, lines(out), masks(out), strict=True):
        for track in line["tracks"]:
            is_settled = shot.stamp - births.setdefault(track["id"], shot.stamp) >= SETTLING
            under = shot.visible[labels == track["id"]]
            if is_settled and under.any():
                actor = np.bincount(under[under > 0]).argmax()
                place = np.subtract(track["position"], shot.places[actor - 1])
                velocity = np.subtract(track["linear_velocity"], shot.velocities[actor - 1])
                errors.setdefault(actor, []).append(np.linalg.norm([place, velocity], axis=1))
    assert sorted(errors) == [1, 2, 3]
    for actor, each in errors.items():
        place, velocity = np.median(each, axis=0)
        assert len(each) >= FPS and place < 0.1 and velocity < 0.15, (actor, place, velocity)


def standing(path, has_clock):
    """A second of one picture, with a scan that begins a little later."""
    recording, (shot,) = Recording("mcap"), scenes.render("demo", (160, 90), frames=1)
    recording.transform("/tf_static", 0, "lidar", COLOUR, OPTICAL)
    for index in range(FPS):
        recording.image(IMAGE, index / FPS, shot.image, matrix=shot.matrix)
        recording.transform("/tf", index / FPS, "odom", "lidar", shifted())
        if index > 1:
            recording.lidar("/scan", index / FPS, 5, "scan")
        if has_clock:
            recording.clock(index / FPS)
    return recording.write(path)


def test_a_scan_gives_ranges_and_a_still_picture_is_frozen_only_without_a_clock(tmp_path, capfd):
    for name, problems in ("simulated", []), ("real", ["frozen"]):
        bag, out = standing(tmp_path / name, name == "simulated"), tmp_path / f"{name}-out"
        assert run("track", bag, "--out", out, "--scan", "/scan") == 0
        assert "Scan: /scan, projected from lidar" in capfd.readouterr().out
        assert "no_depth" in lines(out)[0]["problems"]
        assert (lines(out)[-1]["problems"], lines(out)[-1]["untracked"]) == (problems, [])
        assert details(out)["scan"] == "/scan"
