"""The report's answers, checked against the trace in real browsers, by mouse and by keyboard."""

import base64
import json
import math
import re
from functools import cache

import numpy as np
import pytest
from browsers import PROGRAMS, Page, started
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait
from support import AWKWARD_NAMES, Fixed, awkward, detour, load
from test_plant_views import OLD_RUN, RESCHEDULING, run_of

import desim
from desim import plots, views

pytestmark = pytest.mark.filterwarnings("ignore:.*(never made|too short|grew|runs failed)")
INDIGO, ROSE, SAND, OLIVE, GREEN = "332288", "cc6677", "ddcc77", "999933", "117733"


class Flaky(desim.Scheduler):
    def start(self, system, rng):
        self.draw = rng.random()

    def decide(self, tasks, system):
        if system.cpu_hz[0] < 2e10:
            raise RuntimeError("too slow for me")
        return desim.Placement(tasks.home)


def two_at_once():
    """Tasks from a are on their hop into b or computing on c when both fail, at 5.2 s."""
    return detour(
        [("b", 5.2, 5), ("c", 5.2, 5), ("e", 12.2, 0.5)],
        time__slots=14,
        tasks__arrivals={"kind": "periodic", "period": "80 ms", "phase": "0 s"},
        tasks__run_on=["c", "device"],
        tasks__cycles=2e7,
        devices__cpu="300 MHz",
        servers__cpu="400 MHz",
        tasks__size="4 Mbit",
    )


def sweep(folder):
    vary = {"servers.cpu": ["10 GHz", "25 GHz"], "devices.cpu": ["0.2 GHz", "1 GHz"]}
    schedulers = {"<b>$x_$": "greedy", "on_device": "on_device", "flaky": Flaky}
    scenario = load("hex5x20", time__slots=12, time__carry_over=True)
    desim.sweep(scenario, vary, schedulers, 2, jobs=1, out=folder)
    return desim.load_results(folder)


VEHICLE = {
    "topology": {"kind": "grid", "width": "100 m", "length": "40 m", "access_points": 2},
    "server_types": {"rack": {"count": 1, "at": ["ap0"]}},
    "groups": {
        "agv": {"count": 1, "speed": "10 m/s", "waypoints": [["0 m", "9 m"], ["99 m", "9 m"]]}
    },
    "devices__battery": "10 J",
    "devices__idle_power": "0.98 W",
    "time__slots": 8,
}
SOURCES = {
    "hex": lambda _: desim.simulate(load("hex5x20", time__slots=600), "random"),
    "two": lambda _: desim.simulate(two_at_once(), Fixed("c")),
    "detour": lambda _: desim.simulate("detour", Fixed("c")),
    "queues": lambda _: desim.simulate(load("priority3x10", time__slots=150)),
    "vehicle": lambda _: desim.simulate(detour(**VEHICLE), "local_edge"),
    "plant": lambda _: run_of(("rack", 0.2, 0.5), ("core", 0.6, 0.1, "drain"), **RESCHEDULING),
    "awkward": lambda _: desim.simulate(awkward(), "greedy"),
    "sweep": sweep,
}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    @cache
    def report(name):
        folder = tmp_path_factory.mktemp(name)
        source = SOURCES[name](folder)
        return source, desim.report(source, folder / "report.html")

    return report


@pytest.fixture(scope="module", params=PROGRAMS)
def page(request):
    with started(request.param) as browser:
        yield Page(browser)


@pytest.fixture
def visit(page, reported):
    def open_report(name, **size):
        source, path = reported(name)
        page.open(path, **size)
        return source

    yield open_report
    assert not page.errors
    assert page.schemes_requested() <= {"file", "data"}


def now(page):
    return float(page.text("#clock").removesuffix(" s").replace(",", ""))


def numbers(texts):
    return [float(re.sub(r"[^\d.]", "", text)) for text in texts]


def test_the_page_opens_with_why_tasks_were_late_and_tells_each_worst_tasks_story(page, visit):
    run = visit("hex")
    tasks = run.tasks.set_index("task")
    late = tasks[~tasks.on_time]
    assert page.text("#finding").startswith(f"{len(late):,} of 12,000 tasks were late.")
    assert page.run("return arguments[0].getBoundingClientRect().bottom", page["#play"]) < 800
    page.press("#causes .more button")
    shown = zip(
        page.column("causes", "Cause"), numbers(page.column("causes", "Tasks")), strict=True
    )
    assert dict(shown) == {f"It {cause}": n for cause, n in late.late_cause.value_counts().items()}

    worst = (tasks.delay_s - tasks.deadline_s).nlargest(10).index
    assert numbers(page.column("worst", "Task")) == worst.tolist()
    assert tasks.arrival_s[worst[:4]].max() > 300
    for task, choose in zip(worst[:4], [page.click, page.press] * 2, strict=True):
        choose(f'#worst [data-task="{task}"]')
        assert page.text("#story h3 span") == f"Task {task} from {tasks.device[task]}"
        assert page.text("#story strong").endswith(f" late. It {tasks.late_cause[task]}.")
        assert page.texts("#story .steps span") == views.story(run, task).text.tolist()
        assert tasks.arrival_s[task] < now(page) < tasks.finish_s[task]
    page.press("#story li:last-child button")
    assert now(page) == pytest.approx(tasks.finish_s[task], abs=6e-4)

    outages = views.outages(run)
    page.click("#outages tbody tr td:last-child")
    (outage,) = outages[abs(outages.start_s - now(page)) < 6e-4].itertuples()
    assert outage.late == outages.late.max()
    assert page.text("#news > div:first-child").startswith(f"{outage.node} went down")
    assert f"It made {outage.late} tasks late." in page.text("#news > div:first-child")


def test_resources_sort_by_their_figures(page, visit):
    run = visit("hex")
    page.click("#resources .choices button:nth-child(2)")
    falls = run.events.query("kind == 'interruption'").node.value_counts().head(5)
    busy_s = run.servers.assign(
        busy_s=run.servers.utilisation
        * run.servers.slot.map(run.tasks.groupby("slot").delay_s.max().clip(lower=1))
    )
    share = busy_s.groupby("server").busy_s.sum().sort_values() / run.meters["duration_s"]
    assert page.column("resources", "Resource") == [f"CPU of {n}" for n in share.index[::-1]]
    assert numbers(page.column("resources", "Utilisation")) == pytest.approx(
        100 * share[::-1], abs=0.06
    )
    header = f"#resources th:nth-child({page.texts('#resources th').index('Outages') + 1}) button"
    page.click(header)
    assert numbers(page.column("resources", "Outages")) == falls.tolist()
    page.press(header)
    assert numbers(page.column("resources", "Outages")) == falls.tolist()[::-1]
    page.press('#resources tr:not([hidden]) [data-node="s0"]')
    assert f"outages {falls['s0']}," in page.text("#story")


def test_each_outage_names_its_victims_and_is_drawn_from_its_start_to_its_end(page, visit):
    run = visit("two")
    page.click("#next")
    then = run.events.query("time_s == 5.2 and kind in ['interruption', 'fallback', 'reroute']")
    hit = then.assign(by=then.node.where(then.kind == "interruption").ffill()).dropna(subset="task")
    assert len(page.texts("#news > div")) == hit.by.nunique() == 2
    for place, (node, own) in enumerate(hit.groupby("by", observed=True), 1):
        news = f"#news > div:nth-child({place})"
        kind = own.kind.iloc[0]
        assert page.text(news).startswith(
            f"{node} went down at 5.200 s as scripted: {len(own)} {kind}"
        )
        assert numbers(page.texts(f"{news} p:nth-child(2) button")) == own.task.tolist()
    page.press("#next")
    assert (now(page), page.text("#news")[:11]) == (12.2, "e went down")
    page.press("#previous")
    page.press("#time", Keys.ARROW_RIGHT)
    assert 5.2 < now(page) <= 5.2 + run.summary["p50_delay_s"] / 10
    page.press("#news button")
    assert page.text("#story h3 span") == f"Task {hit.task.iloc[0]:.0f} from press"

    left, width = 36, page["#timeline"].size["width"] - 36 - 18
    length_s = max(14, run.tasks.finish_s.max())
    drawn = page.pixels("#timeline", ROSE)
    edges_s = [(drawn[edge] - left) / width * length_s for edge in ("left", "right")]
    assert edges_s == pytest.approx([5.2, 12.7], abs=0.02)
    pixel = left + width * 12.4 / length_s
    assert page.point("#timeline", pixel, 16 + 4.5 * 26)[:2] == [
        "e",
        "Down from 12.200 s to 12.700 s",
    ]
    page.press("#timeline", "+", "+")
    assert page.pixels("#timeline", ROSE)["count"] > 2 * drawn["count"]


def test_a_rerouted_task_is_in_sight_and_says_what_it_is(page, visit):
    visit("detour")
    page.click("#next")
    point = page.middle_of("#map", OLIVE)
    assert page.point("#map", *point) == [
        "Task 0 from press",
        "It goes from a to d for 50 ms.",
        "It took 470 ms and was on time.",
    ]
    page.point("#map", 5, 5, click=True)
    unmarked = page.pixels("#map", "1c2230")["count"]
    page.point("#map", *point, click=True)
    assert page.text("#story h3 span") == "Task 0 from press"
    assert page.pixels("#map", "1c2230")["count"] > unmarked + 200

    def gap():
        return math.dist(page.middle_of("#map", OLIVE), page.middle_of("#map", "8a8f98"))

    whole = gap()  # from the task to its device
    page.click('#replay [data-zoom="2"]')
    page.find("press")
    assert gap() > 1.4 * whole
    page.press("#map", "0")
    assert gap() == pytest.approx(whole, abs=1)

    page.click("#play")
    WebDriverWait(page.browser, 30).until(lambda _: now(page) > 0.12)
    page.press("#time", Keys.ARROW_LEFT, Keys.HOME)
    assert (page.text("#play"), now(page)) == ("Play", 0)


def test_tasks_that_wait_are_drawn_and_counted(page, visit):
    run = visit("queues")
    page.click("#worst button")
    kinds = ["uplink", "queued", "compute_start", "compute_end"]
    events = run.events[run.events.kind.isin(kinds) & (run.events.time_s <= now(page))]
    latest = events.groupby("task").kind.last().value_counts()
    shown = page.texts("#waiting, #travelling, #on-servers")
    assert numbers(shown) == latest[["queued", "uplink", "compute_start"]].tolist()
    assert latest["queued"] > 2
    assert page.pixels("#map", SAND)["count"] > 50 * latest["queued"]


def test_a_vehicle_moves_and_its_battery_runs_down(page, visit):
    visit("vehicle")
    places, charges = [], []
    for _ in range(3):
        page.press("#time", *[Keys.PAGE_UP] * 11)
        places.append(page.middle_of("#map", GREEN))
        words = page.point("#map", *places[-1])[0]
        charges.append((now(page), *numbers([words.rpartition("about")[2]])))
    (first, second), rise = np.diff(places, axis=0).T
    assert (first > 50, second, list(rise)) == (
        True,
        pytest.approx(first, abs=2),
        pytest.approx([0, 0], abs=2),
    )
    # It draws 0.98 W, and 0.02 J for each second's task.
    assert [charge for _, charge in charges] == [round(100 - 10 * time_s) for time_s, _ in charges]


def test_results_rescheduling_and_maintenance(page, visit):
    visit("plant")  # the task is sent again at 0.22 s, and its result travels from 0.509 s on
    assert page.text(".facts").startswith("2 servers, 1 switch, 1 access point, 1 device · 1 slot ")
    key = set(page.texts(".replay > .key li"))
    assert {"Result", "Rescheduled", "Access point", "In maintenance"} <= key
    assert "Rerouted" not in key
    page.click("#next")
    assert (
        page.text("#news p:first-child") == "rack went down at 0.200 s as scripted: 1 reschedule."
    )
    page.find("task 0")
    page.click("#story li:nth-last-child(2) button")
    assert page.texts("#travelling, #on-servers") == ["1", "0"]
    page.click("#next")
    assert page.text("#news").startswith("core went into maintenance at 0.600 s")
    assert page.pixels("#map", SAND)["count"] > 100


def test_names_stay_text_and_the_page_fits_a_phone(page, visit):
    visit("awkward", width=390)
    assert set(page.column("worst", "Device")) == set(AWKWARD_NAMES)
    page.click("#next")
    assert page.text("#news").startswith("</script><b> went down")
    page.find("<script>")
    assert page.text("#story h3 span") == "<script>"
    assert page.run("return [document.scripts.length, document.querySelector('b')]") == [3, None]
    assert page.out_of_sight() == []


@pytest.mark.parametrize("width", [390, 1280])
def test_a_sweeps_verdicts_and_troubles_are_in_sight_on_their_rows(page, visit, width):
    results = visit("sweep", width=width)
    table = results.table
    assert page.column("means", "Verdict") == table.verdict.tolist()
    assert "<b>$x_$" in page.column("means", "Scheduler")
    has_failed = (table.scheduler == "flaky") & (table["servers.cpu"] == 1e10)
    is_slow = (table.scheduler == "on_device") & (table["devices.cpu"] == 2e8)
    cells = page.browser.find_elements("css selector", "#means [data-label=Remarks]")
    remarks = np.array([cell.text for cell in cells])
    assert set(remarks[has_failed]) == {"failed in 2 of 2 runs"}
    assert set(remarks[is_slow]) == {"overloaded in 2 of 2 runs"}
    assert set(remarks[(table.overloaded == 0) & ~has_failed]) == {""}
    assert (page.texts(".warning"), page.out_of_sight()) == ([], [])
    assert "difference from the best" in page.texts("figcaption")[0]
    assert page.run("return [...document.images].every((own) => own.naturalWidth)")
    for link in page.browser.find_elements("css selector", ".downloads a"):
        suffix = link.get_attribute("download").rpartition(".")[2]
        offered = base64.b64decode(link.get_attribute("href").partition(",")[2])
        assert offered == (results.folder / f"table.{suffix}").read_bytes()
    assert page.texts(".downloads a") == ["CSV", "Markdown", "LaTeX"]


@pytest.mark.parametrize("name", ["hex", "sweep"])
def test_paper_loses_no_column_and_no_bar(page, visit, name):
    if page.browser.name != "chrome":
        pytest.skip("only Chromium can lay a page out as for paper")
    visit(name, width=703)  # A4, less its margins
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        assert page.out_of_sight() == []
        assert page["td"].value_of_css_property("print-color-adjust") == "exact"
    finally:
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def data_of(path):
    return json.loads(re.search('id="data">(.*?)</script>', path.read_text("utf-8"))[1])


def test_the_replay_begins_where_it_is_told_to_and_holds_the_worst_tasks(reported, tmp_path):
    run, _ = reported("hex")
    path = desim.report(run, tmp_path / "report.html", start_s=300)
    data = data_of(path)
    assert data["start"] == 300
    assert "other stretches round the worst tasks and outages" in path.read_text("utf-8")
    for task in views.worst_tasks(run).itertuples():
        assert any(
            w["start"] <= task.arrival_s < task.finish_s <= w["end"] for w in data["windows"]
        )


def test_a_share_is_never_rounded_to_100_while_a_task_is_late(tmp_path):
    scenario = detour([("a", 0.2, 0.1)], time__slots=30_000, tasks__deadline="0.5 s")
    text = desim.report(desim.simulate(scenario), tmp_path / "report.html").read_text("utf-8")
    assert "1 of 30,000 tasks was late. It lost work to an outage of a." in text
    shares = re.findall(r">([\d.]+)%<", text[text.index('id="by-home"') :])
    assert "On time</dt><dd>99.997%" in text
    assert shares[0] == "99.997"
    assert "fell back" in text
    assert "fell_back" not in text


def test_a_released_run_has_its_report(tmp_path):
    assert (
        data_of(desim.report(desim.load(OLD_RUN), tmp_path / "old.html"))["outages"][0]["end"] > 0
    )


def test_the_chart_of_differences_has_the_paired_intervals(reported):
    table = reported("sweep")[0].table.query("point == 3")
    ax = plots.differences(table)
    ends = [bar.lines[2][0].get_segments()[0][:, 0].tolist() for bar in ax.containers]
    factor = 1000 if "(ms)" in ax.get_xlabel() else 1
    assert np.array(ends) == pytest.approx(
        factor * table[["difference_low", "difference_high"]].to_numpy()
    )


def test_shares_near_100_are_drawn_apart(reported):
    table = reported("sweep")[0].table.query("point == 3").assign(on_time_ratio=[0.3, 0.986, 1])
    ax = plots.comparison(
        table.drop(columns=["on_time_ratio_low", "on_time_ratio_high"]), "on_time_ratio"
    )
    places = (ax.transData + ax.transAxes.inverted()).transform([[30, 0], [98.6, 0], [100, 0]])[
        :, 0
    ]
    assert 0 < places[0] < places[1] < places[2] - 0.15 < 0.85
