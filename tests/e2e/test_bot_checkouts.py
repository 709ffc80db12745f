"""What a server's checkout holds, whose rights fetch it, and what its mirrors keep."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import Project, wait_until


def library(project, name, **files):
    """Makes another repository beside the project's."""
    folder = project.root.parent / name
    folder.mkdir()
    made = Project(folder)
    for path, text in files.items():
        made.write(path, text)
    made.commit()
    return made


def link(project, path, url, commit):
    project.git("config", "-f", ".gitmodules", f"submodule.{path}.path", path)
    project.git("config", "-f", ".gitmodules", f"submodule.{path}.url", url)
    (project.root / path).mkdir(parents=True, exist_ok=True)
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")


def head_of(project):
    return project.git("rev-parse", "HEAD")


def test_a_pull_request_reads_the_servers_files_only_where_the_operator_allows_it(project, bot):
    private = library(project, "private", secret="hush")
    project.script("show", 'cat lib/secret >> "$S/ran"')
    project.stage("CPU-One", "./show")
    bot.server.repository["submodules"] = [f"{project.root.parent}/public/*"]
    for url in (str(private.root), "../private/project", f"file://{private.root}", "../public/../private/project"):
        reply = bot.open(lambda: link(project, "lib", url, head_of(private))).say("/bot run")
        assert "the submodule 'lib'" in reply and "is not an HTTP address" in reply and bot.state() != "success"
    assert project.noted("ran") == []


def test_the_targets_lists_in_a_submodule_are_required(project, bot):
    lists = library(project, "lists", **{"shared.yml": "stages: [{name: CPU-Shared, run: [./note, shared]}]"})
    before = head_of(lists)
    lists.write("shared.yml", "stages: [{name: CPU-Other, run: [./note, other]}]")
    lists.commit()
    project.stage("CPU-One", "./note one")
    project.commit()
    link(project, "stages/shared", "../lists/project", before)
    bot.server.repository["submodules"] = [str(lists.root)]
    reply = bot.open(lambda: link(project, "stages/shared", "../lists/project", head_of(lists))).say("/bot run")
    assert "the stage `CPU-Shared`: removed" in reply and bot.state() != "success"
    assert sorted(project.noted("ran")) == ["one", "other"]
    reply = bot.open(lambda: link(project, "stages/shared", "../lists/project", "1" * 40)).say("/bot run")
    assert f"lacks the commit {'1' * 40}; push it there" in reply


def test_garbage_collection_keeps_what_is_still_needed(project, bot):
    mirror = bot.server.state / "private/mirrors/acme/engine.git"

    def git(*words):
        return subprocess.run(["git", *words], cwd=mirror, capture_output=True, text=True)

    def has(commit):
        return git("cat-file", "-e", commit).returncode == 0

    project.stage("CPU-One", "./note a")
    bot.open().on_main(lambda: project.write("newer", ""))
    reply = bot.say("/bot run --debug")
    bot.pull["state"] = "closed"
    bot.announce("closed")
    bot.open().say("/bot plan")
    unused = bot.head
    bot.open().say("/bot run")
    last_run = bot.head
    bot.open().say("/bot plan")
    recent = bot.head
    bot.server.stop()
    for ref in git("for-each-ref", "--format=%(refname)", "refs/used").stdout.split():
        if not ref.endswith(recent):
            git("update-ref", "refs/used/1/" + ref.rpartition("/")[2], ref)
            git("update-ref", "-d", ref)
    with closing(sqlite3.connect(bot.server.state / "private/bot.db")) as store:
        [(kept,)] = store.execute("SELECT json_extract(body, '$.merge') FROM runs WHERE id = 1")
    bot.server.start()
    wait_until(lambda: not has(unused))
    assert has(kept) and has(last_run) and has(recent)
    assert bot.server.enter(reply, "test -e newer") == 0


def test_runs_at_the_same_time_have_their_own_paths_and_later_runs_get_the_first_again(project, bot):
    project.script("look", 'echo "$PWD" $(ls left ../home) >> "$S/ran"; touch left ../home/left; ./hold look')
    project.stage("CPU-One", "./look")
    bot.open().start()
    bot.open().start()
    bot.finish()
    bot.open().say("/bot run")
    work = bot.server.state / "work"
    assert project.noted("ran") == [f"{work}/workspace-{number}/tests/checkout ../home:" for number in (1, 2, 1)]


CONTAINER = "bwrap --dev-bind / / --proc /proc --unshare-pid --die-with-parent".split()


@pytest.mark.parametrize("wrapper", [["sh", "-c", '"$@"; exit', "wrapper"], CONTAINER], ids=["script", "container"])
def test_the_hang_diagnostic_sees_the_test_inside_its_wrapper(project, bot, wrapper):
    if not shutil.which(wrapper[0]) or subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("this machine cannot start a container")
    look = """echo "it's $(cat /proc/{pid}/comm /proc/$PROCTOR_PID/comm | xargs) in $MODE" >> "$S/ran"; echo seen"""
    project.config(hang={"diagnostic": ["sh", "-c", look]})
    project.stage("CPU-One", "true", "sleep 60", env={"MODE": "a test's mode"}, timeout_s=2)
    bot.server.config["tests"]["wrapper"] = wrapper
    reply = bot.open().say("/bot run")
    assert project.noted("ran") == ["it's sleep sleep in a test's mode"] and "1 passed, 1 timeout" in reply
    logs = [path.read_text() for path in bot.server.state.glob("private/stores/**/*.log")]
    assert any("\nseen\n" in log for log in logs) and not any("left running" in log for log in logs)
