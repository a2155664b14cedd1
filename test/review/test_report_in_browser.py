"""The report, opened from a file in headless Chromium with its network switched off."""

import os
import shutil

import pytest

from contour_tracker_ros.evaluation.report import write_run_report
from made_runs import box_result, box_track, driving_pose, metric, write_run

webdriver = pytest.importorskip("selenium.webdriver")
ui = pytest.importorskip("selenium.webdriver.support.ui")

START, LENGTH, TRACKS = 100.0, 1800, 500  # s, s
STEP = 3  # s between frames
LABEL = '</script><img src=x onerror="document.title=1">'
FLAGS = (
    "headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
    "disable-component-update", "disable-sync", "window-size=1400,1000",
)  # fmt: skip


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


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert driver, "install chromium and chromium-driver"
    for flag in (*FLAGS, *(["no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.set_network_conditions(offline=True, latency=0, throughput=0)
        yield browser


@pytest.fixture
def page(browser, folder):
    browser.get((folder / "report.html").as_uri())
    wait(browser, "document.querySelector('video').readyState > 0")
    yield browser
    assert not browser.get_log("browser")  # script errors, and failed requests


def wait(page, condition):
    ui.WebDriverWait(page, 30, 0.05).until(lambda _: page.execute_script(f"return {condition}"))


def find(page, selector):
    return page.find_element("css selector", selector)


def shown_time(page):
    wait(page, "!document.querySelector('video').seeking")
    time = START + find(page, "video").get_property("currentTime")
    assert float(find(page, "output").text.split()[0]) == pytest.approx(time, abs=0.01)
    return time


def click_at(page, selector, x_share, y_share=0.5):
    element = find(page, selector)
    offsets = (x_share - 0.5) * element.size["width"], (y_share - 0.5) * element.size["height"]
    webdriver.ActionChains(page, 0).move_to_element_with_offset(element, *offsets).click().perform()


def test_the_first_screen_has_the_video_the_plan_and_the_table(page, folder):
    assert find(page, "video").get_property("duration") == pytest.approx(LENGTH, abs=STEP)
    for selector in "video", ".plan", ".timeline", "[data-track='1']":
        assert find(page, selector).rect["y"] < 700
    assert (
        page.execute_script(
            "return [...document.querySelectorAll('.tracks img')].map(i => i.naturalWidth)"
        )
        == [96] * TRACKS
    )
    assert "1750.0 s to 1780.0 s" in find(page, ".warning").text
    assert page.find_elements("css selector", "h3")[-1].text.startswith("Similarity of the shapes")
    assert (folder / "report.html").stat().st_size < 3e6
    assert LABEL in find(page, "[data-track='2']").text and page.title.startswith("first name")


def test_sorting_finds_the_nearest_and_the_fastest_and_their_times_seek(page):
    find(page, ".tracks th:nth-child(5) button").click()
    assert find(page, "tbody tr").get_attribute("data-track") == "321"
    assert find(page, "tbody td:nth-child(5)").text == "0.80 m at 1066.0 s"
    find(page, "tbody td:nth-child(5) button").click()
    assert shown_time(page) == pytest.approx(START + 322 * STEP, abs=0.01)
    present = page.find_elements("css selector", ".present")
    assert {row.get_attribute("data-track") for row in present} == {"320", "321", "322"}
    for _ in range(2):
        find(page, ".tracks th:nth-child(6) button").click()
    assert find(page, "tbody tr").text.startswith("#77")
    assert find(page, "tbody td:nth-child(6)").text.startswith("2.50 m/s")


def test_a_row_the_timeline_and_the_plan_seek_the_video(page):
    find(page, "[data-track='400'] img").click()
    assert shown_time(page) == pytest.approx(START + 400 * STEP, abs=0.01)
    click_at(page, ".timeline", 0.25)
    assert shown_time(page) == pytest.approx(START + LENGTH / 4, abs=STEP)
    ui.Select(find(page, "select")).select_by_value("0")
    click_at(page, ".plan", 0.5, 0.02)  # the robot drives up the page
    assert shown_time(page) == pytest.approx(START + LENGTH, abs=0.01)


def test_the_page_follows_a_playing_video(page):
    page.execute_script("document.querySelector('video').play()")
    wait(page, f"parseFloat(document.querySelector('output').value) > {START + 0.1}")


def test_a_report_without_its_video_says_so_and_still_seeks(browser, folder, tmp_path):
    shutil.copy(folder / "report.html", tmp_path)
    browser.get((tmp_path / "report.html").as_uri())
    wait(browser, "!document.querySelector('.unplayable').hidden")
    find(browser, "[data-track='3'] img").click()
    assert find(browser, "output").text == "109.00 s"
    assert all("overlay.mp4" in entry["message"] for entry in browser.get_log("browser"))
