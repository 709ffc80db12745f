"""What a server's checkout holds, whose rights fetch it, and what its mirrors keep."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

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


def test_a_submodule_of_the_target_that_the_server_may_not_fetch_stays_empty(project, bot):
    private = library(project, "private", secret="hush")
    project.script("show", 'echo "lib:" $(ls lib) >> "$S/ran"')
    project.stage("CPU-One", "./show")
    project.commit()
    link(project, "lib", str(private.root), head_of(private))
    reply = bot.open().say("/bot run")
    assert "the submodule 'lib'" in reply and "it stays empty" in reply and bot.state() == "success"
    reply = bot.open(lambda: link(project, "lib", str(private.root), "1" * 40)).say("/bot run")
    assert "Nothing was started" in reply and "to this repository's 'submodules'" in reply
    assert project.noted("ran") == ["lib:"] and bot.state() != "success"


def test_a_submodule_that_may_hold_stages_cannot_stay_empty(project, bot):
    project.stage("CPU-One", "./note a")
    project.commit()
    link(project, "stages/shared", str(project.root.parent / "lists"), "1" * 40)
    reply = bot.open().say("/bot run")
    assert "Nothing was started" in reply and "the submodule 'stages/shared'" in reply
    assert project.noted("ran") == [] and bot.state() != "success"


@pytest.fixture
def other_host(project):
    """Serves the files of the folder that holds the projects, and LFS objects from its `objects`."""
    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["objects"]
            objects = [{**one, "actions": {"download": {"href": f"{self.server.url}/objects/{one['oid']}"}}}
                       for one in asked]
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.git-lfs+json")
            self.end_headers()
            self.wfile.write(json.dumps({"objects": objects}).encode())

        def log_message(self, *_):
            self.server.seen.append((self.path, self.headers.get("Authorization")))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=project.root.parent)) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_another_host_is_asked_only_for_the_submodules_that_the_target_uses(project, bot, other_host):
    used, internal = library(project, "used", text="old"), library(project, "internal", text="hush")
    project.script("show", 'echo $(cat lib/text) >> "$S/ran"')
    project.stage("CPU-One", "./show")
    project.commit()
    link(project, "lib", f"{other_host.url}/used/project/.git", head_of(used))
    used.write("text", "new")
    used.commit()
    newer = head_of(used)
    link(used, "inner", "../../../internal/project/.git", head_of(internal))
    used.commit()
    for served in (used, internal):
        served.git("update-server-info")
    bot.open(lambda: link(project, "lib", f"{other_host.url}/used/project/.git", newer)).say("/bot run")
    assert bot.state() == "success"
    for name, commit in (("internal", head_of(internal)), ("used", head_of(used))):
        reply = bot.open(lambda: link(project, "lib", f"{other_host.url}/{name}/project/.git", commit)).say("/bot run")
        assert "the target branch does not use it" in reply and bot.state() != "success"
    assert project.noted("ran") == ["new"] and not [path for path, _ in other_host.seen if "internal" in path]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_lfs_files_come_from_the_named_server_and_are_deleted_once_unused(project, bot, other_host):
    def add_pointer(content):
        oid = hashlib.sha256(content.encode()).hexdigest()
        project.write(project.root.parent / "objects" / oid, content)
        project.write("weights.bin", f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 6\n")

    def stored():
        objects = bot.server.state / "private/mirrors/acme/engine.git/lfs/objects"
        return sorted(objects.glob("*/*/*"))

    bot.server.repository["lfs"] = f"{other_host.url}/lfs"
    project.write(".gitattributes", "*.bin filter=lfs -text\n")
    project.script("show", 'cat weights.bin >> "$S/ran"')
    project.stage("CPU-One", "./show")
    bot.open(lambda: add_pointer("older\n")).say("/bot run")
    add_pointer("newer\n")
    bot.push()
    bot.say("/bot run --stage-list CPU-One")
    bot.open(lambda: add_pointer("spare\n")).say("/bot plan")
    assert project.noted("ran") == ["older", "newer"] and len(stored()) == 3
    assert ("/lfs/objects/batch", None) in other_host.seen and {sent for _, sent in other_host.seen} == {None}
    bot.server.stop()
    for path in stored():
        os.utime(path, (0, 0))
    bot.server.start()
    wait_until(lambda: len(stored()) < 3)
    bot.server.stop()
    assert sorted(path.read_text() for path in stored()) == ["newer\n", "older\n"]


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
