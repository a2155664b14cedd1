"""The report in headless Chromium and Firefox, used with a real pointer and keyboard."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from contour_tracker_ros.cli import main
from contour_tracker_ros.evaluation.report.clip import report_clip
from contour_tracker_ros.evaluation.report.page import REASONS, write_report, write_run_report
from contour_tracker_ros.evaluation.report.viewer import css_colour
from contour_tracker_ros.evaluation.runs import load_run
from contour_tracker_ros.evaluation.series import load_truth
from made_runs import GREY, box_result, box_track, driving_pose, metric, write_run, write_video

pytest.importorskip("selenium")
import browsers

START, LENGTH, TRACKS = 100.0, 1800, 500  # s, s
STEP = 3  # s between frames
LABEL = '</script><img src=x onerror="document.title=1">'
FPS = 30  # of the short run
VIDEO = "find('video')"
# Notes what the canvases write, where, and over which colour.
NOTE_TEXTS = """{
  const pens = CanvasRenderingContext2D.prototype, write = pens.fillText;
  window.texts = [];
  pens.fillText = function (text, x, y) {
    const ground = [...this.getImageData(x + 4, y - 4, 1, 1).data];
    const right = x + this.measureText(text).width, {width, height, className} = this.canvas;
    const inside = x >= 0 && right <= width && y >= 8 && y <= height;
    texts.push({canvas: className, text, x, y, ground, inside});
    write.call(this, text, x, y);
  };
  dispatchEvent(new Event("resize"));
  pens.fillText = write;
  texts
}"""


def frame(index):
    """Track n is in the frames n to n + 2. Track 321 comes nearest, and 77 is the fastest."""
    tracks = [
        box_track(
            n,
            (10 + 50 * (n % 3), 60, 30, 50),
            label=LABEL if n == 2 else "",
            **metric(
                (index + 4, n % 3 - 1, 1),
                (0, 2.5 if n == 77 else 1, 0),
                0.8 if (n, index) == (321, 322) else 4,
            ),
        )
        for n in range(max(index - 2, 1), min(index, TRACKS) + 1)
    ]
    problems = frozenset({"no_depth"} if 550 <= index <= 560 else ())
    return box_result(tracks, frame="fixed", pose=driving_pose(index), problems=problems)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "first name"
    results = [frame(index) for index in range(LENGTH // STEP + 1)]
    write_run_report(write_run(folder, results, 1 / STEP, START, video=True))
    return folder.rename(folder.with_name("drive #1 50%?"))


def short_frame(index):
    """Four seconds. 1 crosses fast, 2 stands just beside its path, 3 is far and 4 has no range."""
    time = index / FPS
    places = {1: (5, 8 - 4 * time, 1), 2: (5.5, 0.4, 1), 3: (60, 30, 1)}
    tracks = [
        box_track(n, (35 * n, 60, 30, 50), label="pedestrian", **metric(at, (0, 1, 0), 9 - time))
        for n, at in places.items()
    ]
    problems = {"no_depth": 45 <= index < 60, "no_pose": index >= 105, "dark": index in (20, 21)}
    return box_result(
        [*tracks, box_track(104, (0, 0, 20, 20))],
        frame="fixed",
        pose=driving_pose(time / 2),
        problems=frozenset(name for name, is_there in problems.items() if is_there),
    )


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """A run with `--debug` in run/, and its evaluation in eval/."""
    folder = tmp_path_factory.mktemp("short")
    run = write_run(folder / "run", map(short_frame, range(4 * FPS)), FPS)
    write_video(run / "overlay.mp4", [GREY] * 4 * FPS, FPS)
    lines = (run / "tracks.jsonl").read_text()
    candidates = '{"candidates": [{"reason": "tentative"}], "frame": 0,'
    (run / "tracks.jsonl").write_text(lines.replace('{"frame": 0,', candidates))
    write_run_report(run)
    scored = report_clip("clip", load_run(run), load_truth(run / "masks"))
    write_report(folder / "eval", "scores", [scored])
    return folder


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The report of what the live nodes published for a rendered block, 3 m away.

    The bag is the `recording` that test/ros/test_node_replay.py writes on the stack with ROS.
    """
    folder = tmp_path_factory.mktemp("nodes")
    shutil.unpack_archive(Path(__file__).with_name("recording.tar.xz"), folder)
    out = folder / "eval"
    assert main(["eval", str(folder / "recording"), "--truth", "/truth", "--out", str(out)]) == 0
    return out / "report.html"


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    browser.errors.clear()
    yield browser
    loaded = browser.run("performance.getEntriesByType('resource').map(each => each.name)")
    assert all(re.match("file:|data:|blob:|http://127.0.0.1:", name) for name in loaded)
    assert not browser.errors


def show(page, report, width=1400):
    page.open(report if isinstance(report, str) else report.as_uri(), width)
    page.wait(f"!{VIDEO} || {VIDEO}.readyState > 0 || {VIDEO}.hidden")


def shown_time(page, start=0.0):
    """Of the page, after checking that the video stands at the same."""
    page.wait(f"!{VIDEO}?.seeking")
    time = float(page.text("output").split()[0])
    if video := page.run(f"{VIDEO} && [{VIDEO}.currentTime, {VIDEO}.paused]"):
        assert video == [pytest.approx(time - start, abs=0.01), True]
    return time


def choose_plan(page, reach):
    page.run(f"find('select').value = '{reach}'; find('select').dispatchEvent(new Event('change'))")


def texts(page, canvas):
    return {each["text"]: each for each in page.run(NOTE_TEXTS) if each["canvas"] == canvas}


def dot(page, track_id):
    """Where the plan shows a mover, which is a fixed way from its id."""
    tag = texts(page, "plan")[f"#{track_id}"]
    return tag["x"] - 9, tag["y"] + 8


def test_a_long_run_s_first_screen_has_the_video_the_plan_and_the_table(page, folder):
    show(page, folder / "report.html")
    assert page.run(f"{VIDEO}.duration") == pytest.approx(LENGTH, abs=STEP)
    for selector in "video", ".plan", ".timeline", "[data-track='1']":
        assert page.box(selector)["y"] < 700
    assert page.run("all('.tracks img').map(each => each.naturalWidth)") == [96] * TRACKS
    assert "1750.0 s to 1780.0 s" in page.text(".warning")
    assert page.run("all('h3').at(-1).innerText").startswith("Similarity of the shapes")
    assert (folder / "report.html").stat().st_size < 3e6
    assert LABEL in page.text("[data-track='2']")
    assert page.run("document.title").startswith("first name")

    page.click("[data-track='400'] img")
    assert shown_time(page, START) == pytest.approx(START + 400 * STEP, abs=0.01)
    page.click(".timeline", (page.box(".timeline")["width"] / 4, 5))
    assert shown_time(page, START) == pytest.approx(START + LENGTH / 4, abs=STEP)


def test_sorting_a_scrolled_table_shows_the_nearest_and_the_fastest(page, folder):
    show(page, folder / "report.html")
    page.run("find('.scroll').scrollTop = 5000; find(`[data-track='90'] button`).focus()")
    page.run("find('.scroll').scrollTop += find(':focus').getBoundingClientRect().y"
             " - find('.tracks th').getBoundingClientRect().bottom - 30")  # fmt: skip
    page.press(browsers.SHIFT, browsers.TAB)  # to the row above, which is under the heading
    page.wait("find(':focus').closest('tr').dataset.track == 89")
    assert page.box(":focus")["top"] >= page.box(".tracks th")["bottom"]

    page.click(".tracks th:nth-child(5) button")
    assert page.box("[data-track='321']")["top"] == pytest.approx(
        page.box(".tracks th")["bottom"], abs=2
    )
    assert page.text("tbody td:nth-child(5)") == "0.80 m at 1066.0 s"
    page.click("tbody td:nth-child(5) button")
    assert shown_time(page, START) == pytest.approx(START + 322 * STEP, abs=0.01)
    assert set(page.run("all('.present').map(row => +row.dataset.track)")) == {320, 321, 322}
    for _ in range(2):
        page.click(".tracks th:nth-child(6) button")
    assert page.text("tbody tr").startswith("#77")
    assert page.text("tbody td:nth-child(6)").startswith("2.50 m/s")


def test_the_plan_seeks_along_the_clicked_path_and_nowhere_else(page, short):
    show(page, short / "run/report.html")
    choose_plan(page, 10)
    page.click(".timeline", (page.box(".timeline")["width"] * 1.9 / 3.967, 5))
    # Between two of 1's stored points, where one of 2's is nearer than either.
    place = dot(page, 1)
    page.click(".plan", place)
    assert shown_time(page) == pytest.approx(1.9, abs=0.04)
    assert page.text(".selected").startswith("#1\n")
    before = shown_time(page)
    page.click(".plan", (20, 100))
    assert shown_time(page) == before


def test_the_plan_shows_the_chosen_mover_or_says_why_not(page, short):
    show(page, short / "run/report.html")
    choose_plan(page, 10)
    page.click("[data-track='3'] img")
    (x, y), plan = dot(page, 3), page.box(".plan")
    assert 0 < x < plan["width"] and 0 < y < plan["height"]
    pixel = f"find('.plan').getContext('2d').getImageData({x}, {y + 1}, 1, 1).data"
    assert "#" + bytes(page.run(f"[...{pixel}]")[:3]).hex() == css_colour(3)
    page.click("[data-track='104'] img")
    assert "#104 has no position" in texts(page, "plan")


def test_the_page_gives_whole_gaps_distinct_times_and_explanations(page, short):
    show(page, short / "run/report.html")
    assert page.run("all('.warning:has(button)').map(each => each.innerText.split(': ')[1])") == [
        "0.67 s to 0.70 s",
        "1.00 s to 1.97 s",
        "2.50 s to 3.97 s",
    ]
    x = page.box(".timeline")["width"] * 1.1 / 3.967
    pixel = f"find('.timeline').getContext('2d').getImageData({x}, 0, 1, 1).data"
    assert page.run(f"[...{pixel}]") == [255, 226, 173, 255]  # the amber band
    assert REASONS["tentative"] in page.text(".reasons")
    assert "Green ones move with the static scene" in page.text(".legend")


@pytest.mark.parametrize("width", [700, 420])
def test_ids_and_labels_can_be_read_in_a_narrow_window(page, short, width):
    show(page, short / "run/report.html", width)
    page.click("[data-track='3'] img")
    for selector in "[data-track='104'] b", ".track span":
        assert page.box(selector)["height"] < 30  # one line
        assert page.box(selector)["right"] <= page.box("tbody td")["right"]
    assert page.run("document.body.scrollWidth") <= width
    assert width < 700 or page.box(".tracks")["right"] <= page.box(".scroll")["right"] + 1
    written = page.run(NOTE_TEXTS)
    assert all(each["inside"] for each in written)
    grounds = [each["ground"] for each in written if each["text"].startswith("#")]
    assert len(grounds) >= 4 and all(min(ground) > 200 for ground in grounds)


def test_a_time_and_a_worst_frame_pause_a_video_that_nothing_covers(page, short):
    show(page, short / "eval/report.html")
    page.run(f"{VIDEO}.loop = true")
    assert not page.run(f"{VIDEO}.controls")
    assert page.box(".play")["top"] >= page.box("video")["bottom"]
    page.click(".play")
    page.wait("parseFloat(find('output').value) > 0.1 && find('.play').innerText == 'Pause'")
    page.click(".warning button")
    assert shown_time(page) == 0.67
    page.run("find('.timeline').focus()")
    page.press(browsers.RIGHT)
    assert shown_time(page) == 0.7

    page.click(".play")
    page.click(".grid figure:last-child img")
    position = int(page.text(".grid figure:last-child").split()[1])
    assert shown_time(page) == pytest.approx(position / FPS, abs=0.01)
    assert page.box("video")["top"] >= -1 and not page.run(f"{VIDEO}.hidden")


def test_a_video_seeks_when_served_without_range_requests(page, short):
    clicked = threading.Event()

    class Slow(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Sec-Fetch-Dest"] == "empty":  # the script's copy of the video
                clicked.wait(browsers.PATIENCE)
            super().do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Slow, directory=short)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            show(page, f"http://127.0.0.1:{server.server_port}/run/report.html")
            # Firefox can seek in a video that it has buffered whole.
            page.wait(f"!find('.unseekable').hidden || {VIDEO}.seekable.end(0) > 3.9")
            page.click("[data-track='1'] td:nth-child(3) button")
            table = page.box(".tracks")
            clicked.set()
            page.wait(f"{VIDEO}.currentTime > 3.9 && find('.unseekable').hidden")
            assert shown_time(page) == 3.97
            assert page.box(".tracks") == table  # or a click at that moment would miss
        finally:
            clicked.set()
            server.shutdown()


def test_an_evaluation_says_when_its_run_was_replaced(page, short, tmp_path):
    for name in "run", "eval":
        shutil.copytree(short / name, tmp_path / name)
    write_video(tmp_path / "run/overlay.mp4", [GREY + 9] * 4 * FPS, FPS)  # as long, and as large
    write_run_report(tmp_path / "run")
    show(page, tmp_path / "eval/report.html")
    page.wait(f"{VIDEO}.hidden && !find('.replaced').hidden")
    assert "has been replaced" in page.text(".views")


def test_a_report_without_its_video_says_so_and_still_seeks(page, short, tmp_path):
    shutil.copy(short / "run/report.html", tmp_path)
    show(page, tmp_path / "report.html")
    page.wait("!find('.unplayable').hidden")
    page.click(".warning button")
    assert page.text("output") == "0.67 s"


def test_a_bag_from_the_nodes_has_a_table_and_a_timeline_that_seek(page, recorded):
    show(page, recorded, 700)
    assert not page.run("all('video, .plan, .play').length")
    assert page.run("all('.track b').map(each => each.innerText)") == ["#1"]
    assert page.text("tbody td:nth-child(5) b") == "3.00 m" and "#1" in texts(page, "timeline")
    page.click("tbody td:nth-child(5) button")
    assert shown_time(page) == 1.03
    page.click(".grid figure:last-child img")
    assert page.text(".grid figure:last-child button") == page.text("output")
    assert page.box(".timeline")["top"] >= -1
