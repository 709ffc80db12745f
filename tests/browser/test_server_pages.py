"""Tests that follow the links between the server's pages."""

NAME = "./bad '<img src=x onerror=alert(1)> & more'"


def follow(browser, text):
    browser.evaluate("[...document.links].find((link) => link.textContent.trim() === arguments[0]).click()", text)


def wait_for_page(browser, path):
    browser.wait_for(f"return location.pathname.endsWith('{path}') && document.readyState === 'complete'")


def test_the_queue_report_history_and_waiver_pages_are_legible_and_linked(project, bot, browser):
    bot.server.config.update(pages="public", limits={"runs": 1})
    project.script("bad", "echo 'AssertionError: <b>no</b>'; exit 1")
    project.stage("CPU-One", NAME, "./note a", "./note b")
    project.stage("CPU-Slow", "./hold a", on_demand=True)
    project.write("waives/waives.txt", "./note b SKIP (<i>bug 1</i>) # owner=@team expires=2020-01-01\n")
    bot.open().say("/bot run")
    bot.start("/bot run --stage-list CPU-Slow")
    bot.open().say("/bot run --test '*<img*'", wait_for_runs=False)
    root = f"http://127.0.0.1:{bot.server.port}"

    browser.open(root + "/")
    rows = browser.texts("tbody tr")
    assert [state in row for state, row in zip(("running", "waiting", "failed"), rows, strict=True)] == [True] * 3
    assert "'*<img*'" in rows[1]
    browser.check_appearance("queue")
    browser.open(root + "/runs/3")
    assert "waiting" in browser.texts("main")[0]
    browser.check_appearance("waiting-run")
    browser.open(root + "/runs/2")
    assert "running" in browser.texts("main")[0]

    browser.open(root + "/runs/1")
    browser.check_appearance("served-report")
    follow(browser, "Tests")
    wait_for_page(browser, "/history")
    browser.tab_to("input")
    browser.press("<img src", "ENTER")
    browser.wait_for("return location.search && document.querySelector('tbody tr')")
    assert "failed" in browser.texts("#pull-results tbody tr")[0]
    assert browser.evaluate("return document.querySelector('input').value") == NAME
    browser.check_appearance("history")

    follow(browser, "Waivers")
    wait_for_page(browser, "/waivers")
    assert all(part in browser.texts("main")[0] for part in ("<i>bug 1</i>", "@team", "0 days", "expired"))
    browser.check_appearance("waivers")
    assert all(address.startswith(root) for address in browser.requests())
