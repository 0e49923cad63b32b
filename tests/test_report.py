"""The report, in a real browser."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait
from support import AWKWARD_NAMES, awkward, load
from test_plant_views import RESCHEDULING, run_of

import desim

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"


@pytest.fixture(scope="module")
def browser():
    binary, driver = (
        shutil.which("chromium") or shutil.which("google-chrome"),
        shutil.which("chromedriver"),
    )
    if not (binary and driver):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [
        *QUIET.split(),
        "--disable-component-update",
        "--disable-sync",
        *["--no-sandbox"] * as_root,
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, Service(driver)) as chrome:
        yield chrome


@pytest.fixture
def visit(browser):
    def open_page(path, width=1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get(path.as_uri())
        return lambda name: browser.find_element("id", name)

    yield open_page
    assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []
    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [
        m["params"]["request"]["url"]
        for m in messages
        if m["method"] == "Network.requestWillBeSent"
    ]
    assert {url.partition(":")[0] for url in urls} - {"chrome"} == {"file", "data"}


def test_the_replay_shows_what_the_trace_holds(tmp_path, browser, visit):
    run = desim.simulate(load("hex5x20", time__slots=60), "random", out=tmp_path)
    element = visit(desim.report(tmp_path))
    events = run.events
    for outage in events.query("kind == 'interruption'").head(4).itertuples():
        element("next").click()
        so_far = events[events.time_s <= outage.time_s]
        fallbacks = (so_far[so_far.time_s == outage.time_s].kind == "fallback").sum()
        assert element("clock").text == f"{outage.time_s:.3f} s"
        assert element("news").text.startswith(f"{outage.node} went down")
        assert (
            f"task {outage.task:.0f} brought it to {outage.load:.0%} load: {fallbacks} fallback"
            in element("news").text
        )
        states = (
            so_far[so_far.kind.isin(["interruption", "recovery"])]
            .groupby("node", observed=True)
            .kind.last()
        )
        assert sorted(element("down").text.split(", ")) == sorted(
            states.index[states == "interruption"]
        )
        latest = so_far[~so_far.kind.isin(["interruption", "reroute"])].groupby("task").tail(1)
        running = latest[latest.kind == "compute_start"].node.str[0]
        shown = [int(element(name).text) for name in ("travelling", "on-servers", "on-devices")]
        assert shown == [
            latest.kind.isin(["uplink", "hop"]).sum(),
            (running == "s").sum(),
            (running == "d").sum(),
        ]
        pixel = "const n = names.indexOf(arguments[0]);"
        pixel += "return [...pen.getImageData(x[n], y[n] - radius * 0.7, 1, 1).data]"
        assert browser.execute_script(pixel, outage.node) == [0xCC, 0x66, 0x77, 255]

    stopped = element("clock").text
    element("play").click()
    WebDriverWait(browser, 30).until(lambda _: element("clock").text != stopped)
    element("play").click()
    assert element("play").text == "Play"
    element("time").send_keys(webdriver.Keys.HOME)
    assert element("clock").text == "0.000 s"


def test_the_replay_shows_results_maintenance_and_any_node_that_is_down(tmp_path, browser, visit):
    def colour_of(node):
        pixel = "const n = names.indexOf(arguments[0]);"
        pixel += "return [...pen.getImageData(x[n], y[n], 1, 1).data].slice(0, 3)"
        return bytes(browser.execute_script(pixel, node)).hex()

    # The task is sent again at 0.22 s, and its result is on the air from 0.5188 s to 0.5288 s.
    outages = ("rack", 0.2, 0.5), ("core", 0.6, 0.1, "drain"), ("ap", 0.8, 0.1), ("agv", 0.85, 1)
    element = visit(desim.report(run_of(*outages, **RESCHEDULING), tmp_path / "report.html"))
    key = browser.find_element("css selector", ".replay .key").text.splitlines()
    assert {"Result", "Rescheduled", "Access point", "In maintenance"} <= set(key)
    assert "Rerouted" not in key
    element("next").click()
    assert element("news").text == "rack went down at 0.200 s as scripted: 1 reschedule."
    assert colour_of("agv") == "aa4499"
    browser.execute_script("show(0.52)")
    assert [element(name).text for name in ("travelling", "on-servers")] == ["1", "0"]
    element("next").click()
    assert element("news").text.startswith("core went into maintenance at 0.600 s")
    assert colour_of("core") == "ddcc77"
    browser.execute_script("show(0.86)")
    assert element("down").text == "ap, agv"
    assert [colour_of(node) for node in ("ap", "agv", "core")] == ["cc6677", "cc6677", "ffffff"]


def test_names_stay_text_and_the_page_fits_a_phone(tmp_path, browser, visit):
    desim.simulate(awkward(), "greedy", out=tmp_path)
    element = visit(desim.report(tmp_path), width=390)
    assert all(name in element("worst").get_attribute("textContent") for name in AWKWARD_NAMES)
    element("next").click()
    assert element("down").text == "</script><b>"
    assert browser.execute_script("return document.scripts.length") == 2
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("vary", [None, {"servers.cpu": ["10 GHz", "25 GHz"]}])
def test_an_experiments_report(tmp_path, browser, visit, vary):
    schedulers = {"<b>$x_$": "greedy", "on_device": "on_device"}
    desim.sweep(load("hex5x20", time__slots=10), vary, schedulers, 3, jobs=1, out=tmp_path)
    visit(desim.report(tmp_path))
    assert "<b>$x_$" in browser.find_element("css selector", "tr.best").text
    assert browser.execute_script(
        "return document.images.length > 1 && [...document.images].every(i => i.naturalWidth)"
    )


def test_a_long_runs_report_says_what_its_replay_covers(tmp_path):
    desim.simulate(load("hex5x20", time__slots=900, time__carry_over=True), out=tmp_path)
    assert "covers 500 s to 800 s of the run" in desim.report(tmp_path, start_s=500).read_text(
        "utf-8"
    )
