import pytest

from contour_tracker_ros import Settings
from contour_tracker_ros.io.files.parameters import load_sensor_options, load_settings

CLEAN = """\
# réglages
/**:
  ros__parameters:
    max_tracks: 3
    occlusion_timeout: 10.0
    automatic_births: false
    use_sim_time: true
    nominal_depth: 3.0
"""
EXPECTED = Settings(max_tracks=3, occlusion_timeout=10.0, automatic_births=False)


def load(tmp_path, content, *assignments):
    file = tmp_path / "mes paramètres.yaml"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(file, assignments)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n{CLEAN}...\n",
        CLEAN.replace("10.0", "10"),
        CLEAN.replace("10.0", "1e1"),
        CLEAN.replace(": 3\n", ": 3.0  # few\n"),
        CLEAN.replace("false", "Off"),
        CLEAN.replace("/**", "/front/tracker_node"),
        CLEAN.replace("/**", "renamed_tracker"),
        "front:\n" + "".join(f"  {line}\n" for line in CLEAN.splitlines()),
        CLEAN + "camera:\n  ros__parameters:\n    exposure: [1, 2]\n",
        CLEAN + "bootstrap_node:\n  ros__parameters:\n",
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert load(tmp_path, content) == EXPECTED


def test_a_node_overrides_the_wildcard_and_an_assignment_the_file(tmp_path):
    content = CLEAN + "tracker_node:\n  ros__parameters:\n    max_tracks: 4\n"
    assert load(tmp_path, content).max_tracks == 4
    assert load(tmp_path, content, "max_tracks=5", "max_tracks := 6").max_tracks == 6


def test_what_a_file_says_of_sensors_applies_where_it_means_something(tmp_path):
    said = {"fixed_frame": "map", "optical_frame": "lens", "depth_scale": 4000, "rectified": "true"}
    lines = [f"    {name}: {value}\n" for name, value in said.items()]
    (tmp_path / "robot.yaml").write_text(CLEAN + "".join(lines))
    options = load_sensor_options(tmp_path / "robot.yaml")
    assert options.for_input(is_bag=True, has_depth=False) == said
    assert options.for_input(is_bag=False, has_depth=False) == {"rectified": "true"}
    (tmp_path / "robot.yaml").write_text(CLEAN + '    fixed_frame: ""\n    optical_frame: ""\n')
    assert load_sensor_options(tmp_path / "robot.yaml").for_input(True, True) == {
        "fixed_frame": "none"
    }
    (tmp_path / "robot.yaml").write_text(CLEAN + "    camera_axes: up\n")
    with pytest.raises(ValueError, match="line 9: camera_axes must be"):
        load_sensor_options(tmp_path / "robot.yaml")


def test_text_stays_text():
    assert load_settings(None, ["ignore_mask=no=1 #.png"]).ignore_mask == "no=1 #.png"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("max_tracks", "max_track"), "line 4: .*did you mean max_tracks"),
        (CLEAN.replace("10.0", "2,5"), "line 5: occlusion_timeout must be a number, not '2,5'"),
        (CLEAN.replace("10.0", "nan"), "line 5: occlusion_timeout must be from"),
        (CLEAN.replace("10.0", "[1, 2]"), "line 5: occlusion_timeout takes one value"),
        (CLEAN.replace("10.0", ""), "line 5: occlusion_timeout must be a number"),
        (CLEAN.replace(": 3\n", ": 2.5\n"), "line 4: max_tracks must be a whole number"),
        (CLEAN + "    max_tracks: 4\n", "line 9: max_tracks has another value on line 4"),
        (CLEAN.replace("    max", "\tmax"), "line 4: not valid YAML"),
        (CLEAN.replace(": 3\n", ":\xa03\n"), "line 4: it has a no-break space"),
        (CLEAN.replace("ros__", "ros_"), "line 4: max_tracks belongs under .*ros__parameters"),
        (CLEAN + "max_tracks: 4\n", "line 9: max_tracks belongs under"),
        ("ros__parameters:\n  max_tracks: 4\n", "line 1: ros__parameters belongs under"),
        ("camera:\n  ros__parameters:\n    gain: 1\n", "no section for"),
        ("", "no `ros__parameters:`"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"paramètres.yaml: .*{cause}"):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("max_tracks", "NAME=VALUE"),
        ("color_model=kernel", "did you mean colour_model"),
        ("automatic_births=maybe", "true or false"),
        ("nominal_depth=2", "nodes only"),
        ("depth_scale=2", "the option --depth-scale"),
    ],
)
def test_a_bad_assignment_names_the_cause(assignment, cause):
    with pytest.raises(ValueError, match=cause):
        load_settings(None, [assignment])
