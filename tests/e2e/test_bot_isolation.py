"""Runs share no folder, act on no unseen commit, and remove nothing that the server has not made."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until

FOLDERS = '"$HOME" "$TMPDIR" "${XDG_CACHE_HOME:-$HOME/.cache}"'


@pytest.mark.parametrize("wrapper", [[], ["env"]])
def test_what_one_pull_request_installs_cannot_make_another_pass(project, bot, wrapper):
    shared = project.scratch / "shared"
    shared.mkdir()
    bot.server.env.update(HOME=str(shared), TMPDIR=str(shared), XDG_CACHE_HOME=str(shared))
    if wrapper:
        bot.server.config["tests"]["wrapper"] = wrapper
    project.script("install", f'for folder in {FOLDERS}; do mkdir -p "$folder" && touch "$folder/dep"; done')
    project.script("use", f'for folder in {FOLDERS}; do [ -e "$folder/dep" ] && exit 0; done; exit 1')
    project.stage("CPU-Setup", run=["./install"])
    project.stage("CPU-One", "./use", needs=["CPU-Setup"])
    assert "Run 1 passed" in bot.open().say("/bot run")
    assert "Run 2 failed" in bot.open(lambda: project.script("install", "true")).say("/bot run")
    assert not (shared / "dep").exists()
    wait_until(lambda: not list((bot.server.state / "work").iterdir()))


def test_the_operator_can_share_a_cache_and_the_temporary_folder_but_not_the_home(project, bot):
    bot.server.env.update(HOME=str(project.scratch), TMPDIR=str(project.scratch), HF_HOME="/models")
    bot.server.config["tests"]["env"] += ["HF_HOME", "TMPDIR", "H*"]
    project.script("look", './note "$HF_HOME $TMPDIR $HOME $(stat -c %a ../..)"')
    project.stage("CPU-One", "./look")
    bot.open().say("/bot run")
    assert project.noted("ran") == [f"/models {project.scratch} {bot.server.state}/work/workspace-1/tests/home 700"]


def test_folders_that_the_server_has_not_made_are_left_alone(project, bot):
    state = bot.server.state
    theirs = [project.write(state / path, "precious")
              for path in ("work/run-1/data", "work/run-01/data", "work/run-2", "work/workspace-1/data",
                           "private/reading/notes/data")]
    project.stage("CPU-One", "./note a")
    assert "Run 1 passed" in bot.open().say("/bot run")
    assert "Run 2 passed" in bot.say("/bot run --disable-reuse-test")
    wait_until(lambda: sorted(path.name for path in (state / "work").iterdir())
               == ["run-01", "run-1", "run-2", "workspace-1"])
    assert [path.read_text() for path in theirs] == ["precious"] * 5


def say_with_push(bot, body, user):
    """Posts a command in the same second as a push, whose event arrives first. `{head}` is the new head."""
    bot.project.write("pushed", body)
    bot.push(announced=False)
    comment = bot.forge.add_comment(bot.number, user, body.format(head=bot.head))
    bot.pull["updated_at"] = comment["created_at"]
    bot.announce("synchronize")
    bot.server.deliver("issue_comment", {**bot.forge.comment_payload(comment), "pull_request": bot.pull})
    bot.server.await_quiet()
    return bot.replies[-1]


@pytest.mark.parametrize("fork, typed, asked", [
    (True, "/bot run --disable-fail-fast", "/bot run --disable-fail-fast --commit {}"),
    (True, "/bot run --commit={head:.8} --repeat 1", "/bot run --commit={} --repeat 1"),
    (False, "/bot skip --comment only docs", "/bot skip --comment only docs --commit {}"),
    (False, "/bot reuse-pipeline", "/bot reuse-pipeline --commit {}"),
])
def test_a_push_in_the_second_of_a_command_needs_the_whole_commit_id(project, bot, fork, typed, asked):
    bot.server.config["tests"]["wrapper"] = ["env"]
    project.stage("CPU-One", "./note a")
    assert "Run 1 passed" in bot.open(fork=fork, author="someone").say("/bot run")
    reply = say_with_push(bot, typed, "lead")
    assert re.search(r"then post `(.*)`", reply)[1] == asked.format(bot.head)
    assert bot.state() is None and project.noted("ran") == ["a"]
    assert "Nothing was" not in bot.say(asked.format(bot.head), "lead")


def test_a_writers_push_in_the_second_of_a_run_is_tested_but_gets_no_approval(project, bot):
    project.stage("CPU-One", "./note a")
    project.stage("CPU-Two", "./note b")
    assert "Run 1 passed" in say_with_push(bot.open(), "/bot run", "lead")
    project.stage("CPU-Two", "./note b", disabled="slow")
    assert "The head may have changed" in say_with_push(bot, "/bot run", "lead") and bot.state() is None


def test_a_kept_workspace_is_entered_as_confined_as_its_tests_whatever_they_left_in_it(project, bot):
    bot.server.env["MODELS"] = "/models"
    bot.server.config["tests"]["env"] += ["MODELS"]
    bot.server.config["tests"]["wrapper"] = ["env", "SANDBOXED=yes"]
    project.script("look", './note "$SANDBOXED $STEER $MODELS $CLOUD_KEY $HOME $TMPDIR $PWD"')
    project.script("spoil", "./look; echo 'not: [valid' > proctor.yml; rm -rf .git")
    project.stage("CPU-One", "./spoil", env={"STEER": "x"})
    reply = bot.open(fork=True).say("/bot run --debug")
    assert bot.server.enter(reply, "./look", CLOUD_KEY="hush", MODELS="/other") == 0
    tests = bot.server.state / "work/run-1/tests"
    assert project.noted("ran") == [f"yes x /models  {tests}/home {tests}/tmp {tests}/checkout"] * 2

    def refusal(*words):
        return project.proctor("serve", "--config", bot.server.write_config(), "--enter", *words, code=2).err

    bot.say("/bot run")
    assert "run 2 has no kept workspace" in refusal("2") and "no run 'x'" in refusal("x")
    assert "contradicts --check" in refusal("1", "--check")
    del bot.server.config["tests"]["wrapper"]
    assert "has changed since this run" in refusal("1")


def test_a_workspace_is_not_removed_under_an_open_shell(project, bot):
    project.stage("CPU-One", "./note a")
    reply = bot.open().say("/bot run --debug")
    work = bot.server.state / "work"
    with ThreadPoolExecutor() as pool:
        shell = pool.submit(bot.server.enter, reply, "./hold shell; ./note still-there")
        try:
            project.await_note("started")
            with closing(sqlite3.connect(bot.server.state / "private/bot.db", timeout=60)) as store, store:
                store.execute("UPDATE runs SET body = json_set(body, '$.keep_until_ms', 1)")
            bot.say("/bot run")
            wait_until(lambda: not (work / "run-2").exists())
        finally:
            bot.let_go()
        assert shell.result() == 0
    wait_until(lambda: not (work / "run-1").exists())
