"""Chromium and Firefox, and a report as a reader uses it."""

import json
import os
import shutil

import pytest
from selenium import webdriver

QUIET = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PROGRAMS = {
    "chromium": (("chromium", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}


def installed(name):
    """The paths of a browser and its driver. Without them, the test is skipped."""
    binaries, driver = PROGRAMS[name]
    binary = next(filter(None, map(shutil.which, binaries)), None)
    if not (binary and shutil.which(driver)):
        assert not os.environ.get("CI"), f"CI must install {name} and {driver}"
        pytest.skip(f"needs {name} and {driver} on the PATH")
    return binary, shutil.which(driver)


def started(name):
    binary, driver = installed(name)
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        options.binary_location, options.enable_bidi = binary, True
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = binary, True
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in QUIET + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    def __init__(self, browser):
        self.browser, self.errors = browser, []
        self.run = browser.execute_script
        browser.script.add_javascript_error_handler(self.errors.append)

    def open(self, path, width=1280, height=800):
        context = self.browser.current_window_handle
        viewport = {"width": width, "height": height}
        self.browser.browsing_context.set_viewport(context=context, viewport=viewport)
        self.browser.get(path.as_uri())

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        """Of the elements that are shown."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((own) => own.checkVisibility()).map((own) => own.textContent)"""
        return [text.replace("\xa0", " ") for text in self.run(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def column(self, table, label):
        return self.texts(f'#{table} td[data-label="{label}"]')

    def press(self, selector, *keys):
        """By keyboard, where `click` is by mouse."""
        self[selector].send_keys(*keys or [webdriver.Keys.ENTER])

    def click(self, selector):
        self[selector].click()

    def find(self, words):
        self["#find input"].clear()
        self.press("#find input", words, webdriver.Keys.ENTER)

    def point(self, selector, x, y, click=False):
        """Moves the mouse to a pixel of an element, and returns the tooltip's lines."""
        script = """arguments[0].scrollIntoView({block: "center"});
            return arguments[0].getBoundingClientRect().toJSON()"""
        box, mouse = self.run(script, self[selector]), webdriver.ActionChains(self.browser, 0)
        mouse.w3c_actions.pointer_action.move_to_location(int(box["x"] + x), int(box["y"] + y))
        (mouse.click() if click else mouse).perform()
        return self.text("#tooltip").splitlines()

    def pixels(self, selector, colour):
        """The number of a canvas's pixels that have a colour, and the box round them."""
        script = """const [canvas, colour] = arguments, scale = canvas.width / canvas.clientWidth;
            const pen = canvas.getContext("2d");
            const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
            const found = { count: 0, left: 1e9, right: 0, top: 1e9, bottom: 0 };
            for (let n = 0; n < data.length / 4; n++) {
              if (colour.some((own, k) => own !== data[4 * n + k])) continue;
              const [x, y] = [(n % canvas.width) / scale, Math.floor(n / canvas.width) / scale];
              Object.assign(found, { count: found.count + 1, left: Math.min(found.left, x),
                right: Math.max(found.right, x), top: Math.min(found.top, y), bottom: y });
            }
            return found"""
        return self.run(script, self[selector], list(bytes.fromhex(f"{colour}ff")))

    def middle_of(self, selector, colour):
        box = self.pixels(selector, colour)
        assert box["count"], f"nothing is drawn in {colour}"
        return (box["left"] + box["right"]) / 2, (box["top"] + box["bottom"]) / 2

    def out_of_sight(self):
        """The cells that a reader would have to scroll sideways for."""
        return self.run("""return [...document.querySelectorAll("td, th, h1, dd")].filter((own) =>
            own.getBoundingClientRect().right > document.documentElement.clientWidth ||
            own.getBoundingClientRect().right > own.closest(".card")?.getBoundingClientRect().right
            ).map((own) => own.textContent)""")

    def schemes_requested(self):
        """Only Chromium tells."""
        entries = self.browser.get_log("performance") if self.browser.name == "chrome" else []
        messages = [json.loads(entry["message"])["message"] for entry in entries]
        sent = [own for own in messages if own["method"] == "Network.requestWillBeSent"]
        return {own["params"]["request"]["url"].partition(":")[0] for own in sent} - {"chrome"}
