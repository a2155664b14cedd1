import pytest

from contour_tracker_ros.io.stamps import SECOND, Timeline, nearest, stamps_in

MS = 10**6
STAMPS = [1_700_000_000 * SECOND + (613 + 67 * index + index % 3) * MS for index in range(16)]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda stamp: f"{stamp:020d}",
        lambda stamp: f"{stamp // 1000}",
        lambda stamp: f"cam0_{stamp // MS}_rgb",
        lambda stamp: "{}.{:09d}".format(*divmod(stamp, SECOND)),
        lambda stamp: "{}.{}".format(*divmod(stamp, SECOND)),
        lambda stamp: "{}.{}".format(*divmod(stamp // 1000, 10**6)),
        lambda stamp: "{}_{}".format(*divmod(stamp, SECOND)),
        lambda stamp: "left-{}-{:03d}".format(*divmod(stamp // MS, 1000)),
        lambda stamp: f"{STAMPS.index(stamp):04d}_{stamp / SECOND:.6f}"[:-3],
        lambda stamp: f"{stamp // MS / 1000}",
        lambda stamp: f"{stamp // MS}.000",
    ],
)
def test_unix_times_in_any_unit_padded_or_not(spell):
    assert stamps_in([spell(stamp) for stamp in STAMPS]) == STAMPS


def test_times_since_a_start():
    assert stamps_in(["9.25", "9.5", "10.0", "11"]) == [9250 * MS, 9500 * MS, 10**10, 11 * 10**9]
    assert stamps_in(["0", "33333", "66667"]) == [0, 33_333_000, 66_667_000]
    assert stamps_in(["4733_999.950", "4733_1000.050"]) == [999_950 * MS, 1_000_050 * MS]
    assert stamps_in(["t5000000000", "t5050000000"]) == [5000 * MS, 5050 * MS]


@pytest.mark.parametrize(
    "names",
    [
        ["0000000001", "0000000002"],
        ["frame 5", "frame 10", "frame 15"],
        ["cam2_7", "cam2_8"],
        ["1700000000_0001", "1700000000_0002"],
        ["1700000000_000001", "1700000000_000002"],
        ["20240101120059966667", "20240101120100000000"],
        ["shot2_take.0001", "shot2_take.0002"],
        ["7_score0.9", "8_score0.4"],
        ["a", "b"],
    ],
)
def test_frame_numbers_and_dates_are_no_stamps(names):
    assert stamps_in(names) is None


def test_the_nearest_stamp_must_be_within_the_tolerance():
    found = [nearest([0, 10, 20], stamp, 3) for stamp in (-3, 5, 8, 12, 23, 24)]
    assert found == [0, None, 10, 10, 20, None] and nearest([], 0, 3) is None


def test_what_can_be_read_in_two_ways_names_the_option():
    with pytest.raises(ValueError, match="--fps.*--name-unit"):
        stamps_in(["0", "33", "67"])
    assert stamps_in(["0", "33", "67"], "ms") == [0, 33 * MS, 67 * MS]
    assert stamps_in(["0", "33", "67"], "none") is None
    with pytest.raises(ValueError, match="zeros may be missing.*--name-unit s"):
        stamps_in(["1.975", "2.25"])
    assert stamps_in(["1.975", "2.25"], "s") == [1975 * MS, 2250 * MS]
    assert stamps_in(["1.975", "2.25"], "ms") == [1975 * MS, 2025 * MS]


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([50, 50.5, 52], [0, 0.5, 2]),
        ([0, 0, 0, 0], [0, 0.25, 0.5, 0.75]),
        ([7, 8, 7.75, 9], [0, 1, 1.25, 2]),
        ([7, 9, 7, 8], [0, 2, 2.25, 3.25]),
        ([1, 2, 1.7e9, 1.7e9 + 1], [0, 1, 1.25, 2.25]),
    ],
)
def test_time_rises_whatever_the_stamps_do(stamps, times):
    timeline = Timeline(fps=4)
    assert [timeline.advance(round(stamp * SECOND)) for stamp in stamps] == times
