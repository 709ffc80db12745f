"""What the pages of a run and of a gate say. tests/browser shows that they update."""

import html
import re

from fake_github import REPOSITORY
from harness import wait_until

GATE = f"/repos/{REPOSITORY}/pulls/1"


def text_of(bot, path):
    page = bot.server.request(path, headers={"Accept": "text/html"}).text
    main = re.sub(r"</?(a|span|code)\b[^>]*>", "", page[page.index("<main"):page.index("</main>")])
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def announce_main(project, bot):
    bot.server.deliver("push", {"ref": "refs/heads/main", "after": project.git("rev-parse", "main"),
                                "repository": {"full_name": REPOSITORY, "default_branch": "main"}})


def test_a_gate_names_the_run_whose_pass_is_reused_and_shows_an_override(project, bot):
    bot.server.config.update(pages="public")
    project.config(inputs={"ignore": ["change-*"]})
    project.stage("CPU-One", "./note a")
    project.stage("CPU-Two", "./note b")
    bot.open()
    announce_main(project, bot)
    bot.server.await_quiet()
    assert "not tested" in text_of(bot, GATE)
    bot.say("/bot run")
    gate = text_of(bot, GATE)
    assert "success" in gate and "./note a CPU-One ran in run 1 on the same inputs, and was reused by run 2" in gate

    project.git("rm", "stages/01-CPU-Two.yml", "test_lists/CPU-Two.txt")
    bot.push()
    bot.server.await_quiet()
    assert "not tested" in text_of(bot, GATE) and "proven" not in text_of(bot, GATE)
    bot.say("/bot run")
    gate = text_of(bot, GATE)
    assert "failure" in gate and "lacking CPU-Two The target branch requires this stage." in gate
    bot.say("/bot skip --comment 'a <hot> fix'", "lead")
    assert "success overridden" in text_of(bot, GATE) and "a <hot> fix" in text_of(bot, GATE)
    assert [bot.server.request(GATE[:-1] + number).status for number in ("2", "0", "x", "4294967297")] == [404] * 4


def test_a_waiting_run_of_a_branch_is_estimated_from_the_last_one(project, bot):
    bot.server.config.update(pages="public", limits={"runs": 1})
    project.stage("CPU-One", "./hold a")
    bot.open().let_go()
    announce_main(project, bot)
    bot.server.await_quiet()
    (project.scratch / "go").unlink()
    bot.start()
    bot.on_main(lambda: project.write("more", ""))
    announce_main(project, bot)
    wait_until(lambda: bot.server.request("/runs/3").status == 200)
    page = text_of(bot, "/runs/3")
    assert re.search("queue 1 of 1 Starts (any moment|in less than a minute) Takes less than a minute", page)
    assert "The last run of its kind, run 1, had these stages. Stage Entries CPU-One 1" in page


def test_a_browser_gets_a_long_log_in_parts_and_other_clients_get_its_text(project, bot):
    bot.server.config.update(pages="public")
    project.stage("CPU-One", "seq 5000")
    bot.open().say("/bot run")
    (log,) = bot.server.state.glob("private/stores/*/*/runs/1/*.log")
    path = f"/runs/1/logs/{log.name}"
    assert text_of(bot, path).endswith("Plain text " + " ".join(map(str, range(3001, 5001))))
    earlier = re.search(r'href="(\?to=\d+)"', bot.server.request(path, headers={"Accept": "text/html"}).text)[1]
    assert text_of(bot, path + earlier).endswith(" 2999 3000")
    assert "Plain text 1 2 3 " in text_of(bot, path + "?from=0")
    assert bot.server.request(path).text == log.read_text()
    assert bot.server.request(path + "?raw", headers={"Accept": "text/html"}).text == log.read_text()
