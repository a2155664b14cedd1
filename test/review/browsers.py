"""Headless Chromium and Firefox behind one small client of WebDriver BiDi.

Debian 12 has no geckodriver, but Firefox speaks this protocol itself.
"""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import websocket
from selenium import webdriver

SHIFT, TAB, RIGHT = webdriver.Keys.SHIFT, webdriver.Keys.TAB, webdriver.Keys.RIGHT
PATIENCE = 60  # s
CHROMIUM_FLAGS = (
    "headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
    "disable-component-update", "disable-sync",
)  # fmt: skip
# Without names to look up, its background services reach nobody.
FIREFOX_SETTINGS = 'user_pref("network.dns.disabled", true);\n'
HELPERS = """() => {
  window.find = selector => document.querySelector(selector);
  window.all = selector => [...document.querySelectorAll(selector)];
}"""


class Browser:
    """Scripts may use `find(selector)` and `all(selector)`."""

    def __init__(self, socket, has_session):
        self.errors = []  # of the pages' scripts
        self._socket, self._count = socket, 0
        if not has_session:
            self._ask("session.new", capabilities={})
        self._tab = self._ask("browsingContext.create", type="tab")["context"]
        self._ask("session.subscribe", events=["log.entryAdded"], contexts=[self._tab])
        self._ask("script.addPreloadScript", functionDeclaration=HELPERS)

    def open(self, url, width):
        size = {"width": width, "height": 900}
        self._ask("browsingContext.setViewport", context=self._tab, viewport=size)
        self._ask("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def run(self, script):
        """The value of the script's last statement."""
        expression = f"JSON.stringify(eval({json.dumps(script)}) ?? null)"
        target = {"context": self._tab}
        done = self._ask(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return json.loads(done["result"]["value"])

    def wait(self, condition):
        _wait_for(lambda: self.run(condition), condition)

    def text(self, selector):
        return self.run(f"find({selector!r}).innerText.trim()")

    def box(self, selector):
        return self.run(f"find({selector!r}).getBoundingClientRect()")

    def click(self, selector, place=None):
        """On the element's middle, or at an x and y from its corner."""
        # A table's heading is always in view, and scrolling to it would move the rows.
        self.run(f"{{const it = find({selector!r}); "
                 "it.closest('th') || it.scrollIntoView({block: 'nearest'})}")  # fmt: skip
        box = self.box(selector)
        x, y = place or (box["width"] / 2, box["height"] / 2)
        move = {"type": "pointerMove", "x": round(box["x"] + x), "y": round(box["y"] + y)}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *presses])

    def press(self, *keys):
        """Together."""
        self._act("key", [{"type": t, "value": key} for t in ("keyDown", "keyUp") for key in keys])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._ask("input.performActions", context=self._tab, actions=[source])

    def _ask(self, method, **params):
        self._count += 1
        self._socket.send(json.dumps({"id": self._count, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv())).get("id") != self._count:
            if answer.get("params", {}).get("level") == "error":
                self.errors.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert driver, "install chromium and chromium-driver"
    options.enable_bidi = True
    as_root = ["no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*CHROMIUM_FLAGS, f"user-data-dir={profile}", *as_root):
        options.add_argument(f"--{flag}")
    with (
        webdriver.Chrome(options, webdriver.ChromeService(driver)) as session,
        _connect(session.capabilities["webSocketUrl"]) as socket,
    ):
        yield Browser(socket, has_session=True)


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "install firefox-esr"
    (profile / "user.js").write_text(FIREFOX_SETTINGS)
    command = [program, "--headless", "--no-remote", "--profile", profile]
    environment = os.environ | {"HOME": str(profile)}

    def address():
        assert process.poll() is None, "Firefox has ended"
        with suppress(OSError, ValueError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())

    with subprocess.Popen([*command, "--remote-debugging-port=0"], env=environment) as process:
        try:
            url = "ws://{ws_host}:{ws_port}/session".format(**_wait_for(address, "Firefox"))
            with _connect(url) as socket:
                yield Browser(socket, has_session=False)
        finally:
            process.terminate()


def _connect(url):
    local = ["localhost", "127.0.0.1"]
    return closing(
        websocket.create_connection(url, PATIENCE, suppress_origin=True, http_no_proxy=local)
    )


def _wait_for(ask, what):
    deadline = time.monotonic() + PATIENCE
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.03)
    return answer
