"""Tests that watch a run on a live server, from the queue to the gate. The GPUs are stand-ins."""

import json
import re

from harness import H100, wait_until

NAMES = "#test-list tbody .name"
# It prints in colour, prints again when $S/more exists, and ends when $S/go does.
TALK = r"""
seq 60; printf '\033[1;32mloaded\033[0m <b>%s</b> in %s\n' "$1" "$PWD"; echo "$1" >> "$S/started"
while [ ! -e "$S/more" ]; do sleep 0.05; done; echo "second wind"
while [ ! -e "$S/go" ]; do sleep 0.05; done
"""
CASES = """
import pytest

@pytest.mark.parametrize("n", range(5))
def test_even(n):
    assert n % 2 == 0
"""


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)[:3]]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return sum(value * weight for value, weight in zip(linear, (0.2126, 0.7152, 0.0722))) + 0.05


def check_timeline_contrast(browser):
    """The legend has every colour of the timeline. WCAG asks for 3:1 between a graphic and its background."""
    for scheme in ("dark", "light"):
        browser.set_display(scheme=scheme)
        card, *fills = map(luminance, browser.evaluate("""return [getComputedStyle(document.querySelector('.timeline')),
            ...[...document.querySelectorAll('.legend > :not(.sharing)')].map((key) => getComputedStyle(key, ':before'))
            ].map((style) => style.backgroundColor)"""))
        assert len(fills) == 6 and min(max(fill / card, card / fill) for fill in fills) >= 3, scheme


def top_of(browser, selector):
    return browser.evaluate("return document.querySelector(arguments[0]).getBoundingClientRect().top", selector)


def serve_busy_project(project, bot):
    bot.server.config.update(pages="public", limits={"runs": 1, "jobs": 6})
    project.gpus(H100, H100)
    project.config(project="acme/engine", resources=[{"test": "./talk *", "gpus": 1, "gpu_memory_gib": 10}])
    project.script("talk", TALK)
    project.script("bad", r"""printf '\033[31mAssertionError: no\033[0m\n'; exit 1""")
    project.stage("CPU-Quick", "./bad", *[f"./note {n}" for n in range(30)])
    project.stage("H100-Talk", *[f"./talk {name}" for name in "abc"])
    project.stage("CPU-Other", "./note other", on_demand=True)
    bot.open().start("/bot run --disable-fail-fast")
    wait_until(lambda: len(project.noted("started")) == 3)
    bot.open().say("/bot run --stage-list CPU-Other", wait_for_runs=False)
    return f"http://127.0.0.1:{bot.server.port}"


def check_waiting_run(browser, root):
    browser.open(root + "/runs/2")
    assert browser.texts("h1") == ["Run 2 waiting"]
    assert browser.texts(".outlook dd")[:2] == ["1 of 1", "not known yet"]
    assert browser.texts("#plan tbody td")[:3] == ["CPU-Other", "CPU", "1"]
    assert "`" not in browser.texts("#plan")[0]
    assert browser.texts("#ahead tbody td")[:2] == ["Run 1", "running"]
    browser.check_appearance("waiting-run")


def check_running_tests(browser):
    browser.wait_for_text(".tile", "1 failed 3 running 30 passed")
    assert "not run" not in browser.texts("main")[0]
    assert browser.driver.title == "Run 1 running, 1 failure · acme/engine"
    assert browser.texts(".running-test h3") == ["./talk a", "./talk b", "./talk c"]
    assert all(re.fullmatch(r"running (\d+m )?\d+s", text) for text in browser.texts(".running-test .badge"))
    assert browser.texts(".running-test .ansi-green.ansi-bold") == ["loaded"] * 3
    assert "loaded <b>a</b> in ." in browser.texts(".running-test pre")[0]
    assert browser.texts(".tail .ansi-red") == ["AssertionError: no"]
    lanes = browser.evaluate("return [...document.querySelectorAll('.track rect.busy')].map((bar) => bar.getBBox().y)")
    assert len(lanes) == 3 and len(set(lanes)) > 1
    check_timeline_contrast(browser)
    browser.check_appearance("running-run")


def test_a_run_can_be_watched_from_the_queue_to_its_gate(project, bot, browser):
    root = serve_busy_project(project, bot)
    check_waiting_run(browser, root)
    waiting_tab = browser.driver.current_window_handle
    browser.evaluate("window.stayed = true")
    browser.driver.switch_to.new_window("tab")
    try:
        browser.set_display()
        browser.open(root + "/runs/1")
        check_running_tests(browser)

        # The reader folds a failure, scrolls one log back, and types a filter.
        browser.click(".failure > summary")
        browser.evaluate("document.querySelector('.running-test pre').scrollTop = 20")
        browser.click("[name=text]")
        browser.press("note 1")
        place = top_of(browser, "[name=text]")
        (project.scratch / "more").touch()
        browser.wait_for("return document.querySelector('#running').textContent.split('second wind').length === 4")
        hidden_below = browser.evaluate("""return [...document.querySelectorAll('.running-test pre')]
            .map((log) => log.scrollHeight - log.scrollTop - log.clientHeight > 8)""")
        assert hidden_below == [True, False, False]
        log = browser.evaluate("return document.querySelector('.running-test a').pathname")
        assert "\x1b[1;32mloaded" in bot.server.request(log).text

        bot.finish()
        browser.wait_for_text("h1", "Run 1 failed")
        assert browser.texts("#running") == [] and browser.texts("#live") == []
        assert abs(top_of(browser, "[name=text]") - place) < 2
        assert browser.evaluate("return [document.activeElement.value, document.querySelector('.failure').open]") == [
            "note 1", False]
        assert len(browser.texts(NAMES)) == 12 and browser.driver.current_url.endswith("?text=note+1")

        browser.open(root + log)
        assert browser.texts("#log .ansi-green") == ["loaded"] and str(bot.server.state) not in browser.texts("#log")[0]
        browser.check_appearance("log")
    finally:
        browser.driver.close()
        browser.driver.switch_to.window(waiting_tab)
    browser.wait_for_text("h1", "Run 2 passed")
    assert browser.evaluate("return window.stayed") and browser.texts(NAMES) == ["./note other"]
    assert browser.console_errors() == []
    check_gates(browser, bot, root)


def check_gates(browser, bot, root):
    browser.open(root + "/runs/1")
    browser.click(".facts a[href$='/pulls/1']")
    browser.wait_for_text("h1", "Pull request 1 failure")
    assert browser.texts(".tile") == ["34 required", "1 failed", "33 proven"]
    assert browser.texts("#stages tbody tr") == [
        "failed CPU-Quick 30 of 31 proven, 1 failed run 1", "proven H100-Talk 3 of 3 proven run 1"]
    assert browser.texts("#tests tbody td")[:4] == [
        "failed", "./bad", "CPU-Quick", "failed in run 1 exit 1: AssertionError: no"]
    browser.check_appearance("gate")
    browser.click("#tests tbody td:last-child a")
    browser.wait_for_text("#shown", "1 of 34")

    browser.open(browser.evaluate("return document.querySelector(`.facts a[href$='/pulls/1']`).href")[:-1] + "2")
    assert browser.texts("h1") == ["Pull request 2 pending"] and browser.texts(".tile") == ["34 required", "34 missing"]
    assert browser.texts(".note") == ["/bot retry runs only what has not passed."]
    bot.say("/bot run --stage-list H100-Talk")
    browser.wait_for_text(".tile", "34 required 31 missing 3 proven")
    browser.click(".tile.good")
    browser.wait_for_text("#matching", "3 of 34")
    assert browser.texts("#tests tbody td:last-child") == ["passed in run 3"] * 3

    bot.server.stop()
    browser.wait_for_text("#offline", "The server does not answer")
    bot.server.start()
    browser.wait_for_text("#live", "Live")
    assert browser.texts("#offline") == [""]


def test_counts_are_the_comments_and_filters_are_in_the_address(project, bot, browser):
    bot.server.config.update(pages="public")
    project.use_pytest()
    config = json.loads((project.root / "proctor.yml").read_text())
    project.config(runners=[{**config["runners"][0], "match": "*.py"}])
    project.write("tests/test_a.py", CASES)
    project.script("crash", "kill -SEGV $$")
    project.stage("CPU-Cases", "test_a.py")
    project.stage("CPU-Shell", "./crash", "./note a")
    project.stage("CPU-Slow", "sleep 60", timeout_s=0.2)
    project.stage("CPU-Build", run="true")
    comment = bot.open().say("/bot run --disable-fail-fast")
    browser.open(f"http://127.0.0.1:{bot.server.port}/runs/1")
    assert "Tests: 4 passed, 3 failed, 1 timeout." in comment
    assert browser.texts(".tile") == ["3 failed", "1 timeout", "4 passed", "1 step passed"]

    browser.click(".tile[data-state=failed]")
    browser.find("[name=text]").send_keys("cpu")
    assert browser.driver.current_url.endswith("/runs/1?outcome=failed&text=cpu#tests")
    browser.driver.refresh()
    assert browser.texts(NAMES + " > a") == ["test_a.py", "./crash", "sleep 60"]
    assert browser.texts(".notable a") == ["test_a.py::test_even[1]", "test_a.py::test_even[3]"]
    assert browser.texts("#shown") == ["3 of 5 entries, with 3 failed, 1 timeout"]
    assert browser.evaluate("return document.querySelector('[name=text]').value") == "cpu"
    browser.check_appearance("filtered-run")
