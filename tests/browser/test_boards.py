"""The pages of the branches, the queue and the lists of runs, while a server works."""

import json

from browser import PHONE
from harness import H100, wait_until
from served_site import MARKUP, REPOSITORY_PATH, commit, push

BRANCH = REPOSITORY_PATH + "/branches/main"
# The file `value` decides how it ends. A commit with the file `slow` waits until the test lets it go.
CHECK = f"""
    if [ -e slow ]; then echo >> "$S/started"; until [ -e "$S/go" ]; do sleep 0.05; done; fi
    [ "$(cat value)" != bad ] || {{ echo "Error: {MARKUP} in $PWD"; exit 1; }}"""


def serve(project, bot, **files):
    """Starts the server, and returns its address and main's first commit."""
    bot.server.config["pages"] = "public"
    project.git("init", "-b", "main")
    bot.forge.tip = commit(project, "Begin", **files)
    bot.server.start()
    return f"http://127.0.0.1:{bot.server.port}", bot.forge.tip


def test_a_branch_is_green_only_while_its_tip_has_passed(project, bot, browser):
    project.script("check", CHECK)
    project.stage("CPU-Lint", "true")
    project.stage("CPU-Unit", "./check", "true 1", "true 2", shards=2)
    root, first = serve(project, bot, value="good")
    browser.open(root + "/")
    browser.wait_for_text(".branch h2", "main has no verdict")
    push(bot, first)
    browser.wait_for_text(".branch h2", "main is green")

    # The older commit's run passes after the newer one's has failed.
    slow = commit(project, "Be slow", slow="")
    push(bot, slow)
    browser.wait_for_text(".branch h2", "main is being tested")
    culprit = commit(project, f"Break it {MARKUP} (#50)", slow=None, value="bad")
    tip = commit(project, "Go on")
    bot.forge.open_pull(50, culprit, author="breaker", state="closed", merged_at="2026-01-01T00:00:00Z")
    bot.forge.merged_commits[culprit] = 50
    push(bot, tip)
    browser.wait_for_text(".branch h2", "main is red")
    assert browser.texts(".commit-facts dt") == ["Tip", "Red at least since", "Last green"]
    bot.finish()
    browser.wait_for_text(".culprit", f"Culprit {culprit[:7]} Break it {MARKUP} (#50) by breaker in #50")
    assert browser.texts(".branch h2") == ["main is red"]
    assert browser.texts(".commit-facts dt") == ["Tip", "Red since", "Last green"]
    assert browser.texts(".commit-facts dd code") == [tip[:7], culprit[:7], slow[:7]]
    assert browser.find(".culprit > a:last-child").get_attribute("href") == f"{bot.forge.url}/acme/engine/pull/50"
    wait_until(lambda: browser.texts(".runs td:first-child") == ["Run 3", "Run 2", "Run 1"], 0.1)
    browser.check_appearance("front")

    browser.click(".branch h2 a")
    browser.wait_for_text("h1", "main is red")
    assert browser.texts(".commit-grid thead th") == ["Commit", "Run", "CPU-Lint", "CPU-Unit"]
    assert browser.texts(".commit-grid tbody th code") == [tip[:7], culprit[:7], slow[:7], first[:7]]
    assert browser.texts(".commit-grid td.fit") == ["Run 3 failed", "not tested", "Run 2 passed", "Run 1 passed"]
    assert MARKUP in browser.texts("#failing td")[2] and str(bot.server.state) not in browser.driver.page_source
    browser.check_appearance("branch")
    browser.set_display(PHONE)
    first_cell, second_cell = (cell.rect for cell in browser.driver.find_elements("css selector", ".cell a")[:2])
    assert first_cell["x"] + first_cell["width"] <= second_cell["x"]
    browser.set_display()
    browser.tab_to(".commit-grid .cell a")
    browser.press("ENTER")
    browser.wait_for("return location.pathname === '/runs/3' && document.querySelector('.failure[open]:target')")

    # The digests of runs are newer than the server's other data, so a run may lack one.
    bot.server.sql("DELETE FROM run_digests")
    browser.open(root + BRANCH)
    browser.wait_for("return document.querySelectorAll('.commit-grid .cell a').length === 6")

    # A force push back to a tested commit starts no run, and a late delivery does not move the tip.
    for target, late, heading in ((slow, slow, "main is green"), (tip, slow, "main is red")):
        project.git("reset", "--hard", target)
        push(bot, late)
        browser.wait_for_text("h1", heading)

    # A test's history follows the same tip, although the mirror has not fetched the branch again.
    for target, state in ((slow, "passed"), (tip, "failed")):
        project.git("reset", "--hard", target)
        push(bot, target)
        browser.open(f"{root}{REPOSITORY_PATH}/history?test=./check")
        browser.wait_for_text("#standings td:first-child", state)
    assert all(address.startswith(root) for address in browser.requests())

    browser.open(root + BRANCH)
    project.git("branch", "-m", "main", "trunk")
    push(bot, tip)
    browser.wait_for_text("h1", "There is no such branch")


def test_a_search_that_finds_no_culprit_shows_its_candidates(project, bot, browser):
    project.script("check", CHECK)
    project.stage("CPU-Unit", "./check")
    root, first = serve(project, bot, value="good")
    push(bot, first)
    bot.server.await_quiet()
    unbuilt = commit(project, "Break the settings", **{"proctor.yml": "nonsense: 1"})
    tip = commit(project, "Mend the settings", value="bad", **{"proctor.yml": ""})
    push(bot, tip)
    bot.server.await_quiet()
    browser.open(root + "/")
    assert "some commits could not be tested" in browser.texts(".search")[0]
    assert browser.texts(".candidates code") == [unbuilt[:7], tip[:7]]
    browser.check_appearance("candidates")


def test_the_queue_shows_what_runs_where_what_waits_and_what_is_retired(project, bot, browser):
    project.gpus(H100, H100)
    project.script("use", """
        [ $CUDA_VISIBLE_DEVICES != GPU-0f ] || { echo lost=yes > $S/gpu.0; exit 1; }
        until [ -e $S/gpu.0 ]; do sleep 0.02; done; exec ./hold $1""")
    project.stage("H100-X", "./use a", "./use b")
    bot.server.config.update(pages="public", limits={"runs": 1})
    bot.open().start()
    bot.open().say("/bot run", wait_for_runs=False)
    browser.open(f"http://127.0.0.1:{bot.server.port}/queue")
    browser.wait_for_text("#retired tbody tr", "retired now")
    browser.wait_for_text("#backlog tbody tr", "H100 1 Run 1")
    assert "it is lost" in browser.texts("#retired tbody tr")[0]
    [running] = browser.texts(".cluster tbody tr")
    assert "./use" in running and "GPU 1" in running and "Run 1" in running
    assert [text.split(",")[0] for text in browser.texts(".runs td.state")] == ["running", "waiting place 1"]
    browser.check_appearance("queue")
    browser.follow("nav a", "Branches")
    assert browser.texts(".runs td.state .badge") == ["running", "waiting"]
    browser.follow("nav a", "Queue")

    bot.finish()
    browser.wait_for_text(".cluster", "no test running")
    assert "retired now" not in browser.texts("#retired tbody tr")[0]
    metrics = bot.server.metrics()
    assert metrics['infrastructure_failures_total{kind="retired_gpu"}'] == 1
    assert metrics["queue_wait_seconds_count"] == metrics['queue_wait_seconds_bucket{le="+Inf"}'] == 2
    assert metrics["gpu_seconds_total"] >= 1 and metrics["queue_longest_wait_seconds"] == 0


def test_flaky_tests_are_ranked_by_gpu_time_and_lists_of_runs_have_filters_and_pages(project, bot, browser):
    project.gpus(H100, H100)
    project.script("flaky", '[ -e "$S/$1" ] || { touch "$S/$1"; sleep $2; echo "Error: a race"; exit 1; }; sleep $2')
    project.stage("CPU-X", "./flaky cpu 0.7", retry={"times": 1})
    project.stage("H100-X", "./flaky short 0.1", "./flaky long 0.6", retry={"times": 1})
    bot.server.config["pages"] = "public"
    bot.open(author="ana", title=MARKUP).say("/bot run")
    bot.say("/bot run --stage-list H100-X --disable-reuse-test")
    bot.say("/bot run")
    assert bot.server.metrics()["gpu_seconds_saved_total"] >= 1
    root = f"http://127.0.0.1:{bot.server.port}"
    browser.open(root + "/repos/acme/engine/flaky")
    assert browser.texts("td.name a") == ["./flaky long 0.6", "./flaky short 0.1", "./flaky cpu 0.7"]
    browser.check_appearance("flaky")

    # These copies stand in for many runs. Every other one has failed, on another branch.
    [(body,)] = bot.server.sql("SELECT body FROM runs WHERE id = 1")
    for number in range(4, 124):
        changes = {"verdict": "failed", "branch": "release/1", "pull": 2, "user": "bo", "command": MARKUP}
        run = {**json.loads(body), **(changes if number % 2 else {})}
        bot.server.sql("INSERT INTO runs VALUES (?, '', ?, ?, '')", number, run["verdict"], json.dumps(run))

    def listed():
        return [int(text.split()[1]) for text in browser.texts("tbody td:first-child")]

    browser.open(root + "/runs")
    assert listed() == list(range(123, 73, -1)) and all(MARKUP in row for row in browser.texts("tbody tr")[:2])
    browser.check_appearance("runs")
    browser.tab_to("[name=author]")
    browser.press("@Ana", "ENTER")
    wait_until(lambda: listed() == list(range(122, 22, -2)))
    browser.click("[rel=next]")
    wait_until(lambda: listed() == [*range(22, 2, -2), 3, 2, 1])
    browser.click("[rel=prev]")
    wait_until(lambda: listed()[:1] == [122])
    for query in ("branch=release/1", "pull=%232", "verdict=failed", "author=bo&kind=pull-request"):
        browser.open(f"{root}/runs?{query}&before=8")
        assert listed() == [7, 5]
    browser.open(root + "/runs")
    bot.server.sql("INSERT INTO runs VALUES (124, '', 'passed', ?, '')",
                   json.dumps({**json.loads(body), "pull": 0, "baseline": {"pull": 1}}))
    browser.wait_for_text("tbody tr:first-child .change", "on the base of #1")
    for query in ("pull=x", "verdict=green", "before=-1"):
        assert bot.server.request("/runs?" + query).status == 400
