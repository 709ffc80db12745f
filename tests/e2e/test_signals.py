"""A SIGHUP that is ignored when Proctor starts, as under nohup, stays ignored in everything that it starts."""

import os
import signal
import sys

import pytest

from harness import is_running


def start_with_sighup(project, action, *words, **env):
    before = signal.signal(signal.SIGHUP, action)
    try:
        return project.start(*words, **env)
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize("receiver", ["controller", "agent", "test"])
def test_an_ignored_sighup_does_not_end_a_run(project, receiver):
    project.script("wait", "echo $PPID > $S/agent; echo $$ > $S/test; until test -e $S/go; do sleep 0.02; done")
    project.stage("CPU-X", "./wait")
    process = start_with_sighup(project, signal.SIG_IGN, "run", "--json")
    project.await_note("test")
    os.kill(process.pid if receiver == "controller" else int(project.await_note(receiver)), signal.SIGHUP)
    (project.scratch / "go").touch()
    result = project.finish(process)
    assert result.code == 0, result
    assert [attempt["outcome"] for attempt in result.tests["./wait"]["attempts"]] == ["passed"]


def test_sighup_ends_a_test_unless_it_was_ignored(project):
    project.stage("CPU-X", "sh -c 'kill -HUP $$'")
    result = project.finish(start_with_sighup(project, signal.SIG_DFL, "run", "--json"))
    assert result.tests["sh -c 'kill -HUP $$'"]["reason"] == "signal SIGHUP"


def test_a_debug_shell_survives_an_ignored_sighup_and_still_ends_on_sigterm(project):
    # Like an interactive shell, this one ignores SIGTERM.
    shell = project.script(
        "shell", f"trap '' TERM; kill -HUP $$; echo $$ > $S/shell; exec {sys.executable} -c 'input(); input()'")
    project.stage("CPU-X", "true")
    process = start_with_sighup(project, signal.SIG_IGN, "run", "--debug", "--stage-list", "CPU-X", SHELL=str(shell))
    print("a command", file=process.stdin, flush=True)
    pid = project.await_note("shell")
    process.terminate()
    process.wait(timeout=60)
    assert not is_running(pid)
