"""Headless Chromium for tests of pages. Import the fixtures `chromium` and `browser` into a conftest."""

import json
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from components import skip_or_fail
from harness import wait_until

DESKTOP = (1280, 900)
PHONE = (360, 740)
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

# Returns the lowest contrast ratio, as WCAG defines it, between any visible text and its background.
LEAST_CONTRAST = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const light = (colour) => channels(colour).slice(0, 3).map((value) => value / 255)
  .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4)
  .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0);
let least = [21, ""];
for (const node of document.body.querySelectorAll("*")) {
  const hasText = [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  if (!hasText || !node.checkVisibility()) continue;
  let behind = node;
  while (channels(getComputedStyle(behind).backgroundColor)[3] === 0) behind = behind.parentElement;
  const [a, b] = [light(getComputedStyle(node).color), light(getComputedStyle(behind).backgroundColor)];
  const ratio = (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
  if (ratio < least[0]) least = [ratio, node.outerHTML.slice(0, 200)];
}
return least;
"""

# Returns the elements that are wider than the window, or that need a horizontal scroll bar.
TOO_WIDE = """
return [document.documentElement, ...document.querySelectorAll(".card")]
  .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.outerHTML.slice(0, 200));
"""


def why_unavailable():
    missing = [name for name in ("chromium", "chromedriver") if not shutil.which(name)]
    try:
        import selenium  # noqa: F401
    except ImportError:
        missing.append("the Python module selenium")
    return missing and f"this machine lacks {', '.join(missing)} (Debian: chromium chromium-driver python3-selenium)"


class Browser:
    def __init__(self, profile):
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service

        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        # Chromium refuses to start its sandbox as root.
        for flag in [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        options.ignore_local_proxy_environment_variables()
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.driver.execute_cdp_cmd("Network.enable", {})

    def reset(self):
        self.driver.get("about:blank")
        self.headers({})
        self.set_display()
        self.scripts(True)
        self.console_errors()
        self.requests()

    def open(self, page):
        """`page` is a Path, or an address on loopback."""
        address = page.as_uri() if isinstance(page, Path) else page
        assert address.startswith("file:") or urlsplit(address).hostname in ("127.0.0.1", "localhost"), address
        self.driver.get(address)

    def headers(self, headers):
        """Sends these with every request, as for a server that wants Authorization."""
        self.driver.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": headers})

    def set_display(self, size=DESKTOP, scheme="light"):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def scripts(self, allowed):
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not allowed})

    def evaluate(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def wait_for(self, script):
        wait_until(lambda: self.evaluate(script))

    def wait_for_text(self, selector, text):
        """Asks for a live page's next version at once, as a tab does when it comes to the front."""
        def has_text():
            self.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            return text in " ".join(self.texts(selector))
        wait_until(has_text, pause_s=0.2)

    def follow(self, selector, text):
        """Opens the first link that matches and has this text."""
        self.open(self.evaluate(
            "return [...document.querySelectorAll(arguments[0])].find((a) => a.textContent === arguments[1]).href",
            selector, text))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def click(self, selector):
        target = self.find(selector)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", target)  # so that no sticky bar covers it
        target.click()

    def texts(self, selector):
        """Returns the texts of the visible elements that match, with each run of white space as one space."""
        found = self.evaluate(
            "return [...document.querySelectorAll(arguments[0])].filter((node) => node.checkVisibility())"
            ".map((node) => node.textContent)", selector)
        return [" ".join(text.split()) for text in found]

    def press(self, *keys):
        """Each of `keys` is either text to type or the name of a key in capitals, such as TAB."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, key) if key.isupper() else key for key in keys)).perform()

    def tab_to(self, selector, most=200):
        for _ in range(most):
            self.press("TAB")
            if self.evaluate("return document.activeElement.matches(arguments[0])", selector):
                assert self.evaluate("return getComputedStyle(document.activeElement).outlineStyle") != "none"
                return
        raise AssertionError(f"the Tab key does not reach {selector}")

    def console_errors(self):
        """Returns the script errors and Content Security Policy violations since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def requests(self):
        """Returns the addresses that pages have requested since the last call."""
        messages = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        asked = (one["params"]["request"]["url"] for one in messages if one["method"] == "Network.requestWillBeSent")
        return [address for address in asked if not address.startswith(("data:", "chrome:"))]

    def check_appearance(self, name):
        """Checks that the open page is legible and fits, in light and dark, on a desktop and a phone.

        If PROCTOR_SCREENSHOTS names a folder, a screenshot of each combination is saved there.
        """
        backgrounds = set()
        for device, size in [("phone", PHONE), ("desktop", DESKTOP)]:
            for scheme in ("dark", "light"):
                self.set_display(size, scheme)
                if folder := os.environ.get("PROCTOR_SCREENSHOTS"):
                    self.screenshot(Path(folder, f"{name}-{device}-{scheme}.png"), size, scheme)
                assert self.evaluate(TOO_WIDE) == [], (device, scheme)
                ratio, where = self.evaluate(LEAST_CONTRAST)
                assert ratio >= 4.5, (device, scheme, where)
                backgrounds.add(self.evaluate("return getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2
        assert self.console_errors() == []

    def screenshot(self, path, size, scheme):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.set_display((size[0], min(self.evaluate("return document.documentElement.scrollHeight"), 4000)), scheme)
        self.driver.save_screenshot(str(path))
        self.set_display(size, scheme)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    if reason := why_unavailable():
        skip_or_fail(f"NO BROWSER TESTS: {reason}")
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.reset()
    return chromium
