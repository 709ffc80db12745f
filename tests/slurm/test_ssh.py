"""Slurm behind a real sshd. Neither the login host nor the nodes see the project's folder."""

import os
import pty
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PROCTOR, wait_until

HOLD = "echo $1 >> $S/ran; echo before $1; until test -e $S/go.$1; do sleep 0.05; done; echo after $1; test $1 != bad"


@pytest.fixture
def project_folder(cluster):
    return Path(tempfile.mkdtemp(dir=cluster.hidden))


@pytest.fixture
def project(project, login):
    login.come_up()
    for path in (*login.scratch.iterdir(), *login.bin.iterdir()):
        path.unlink()
    project.scratch = login.scratch
    project.env["SLURM_CONF"] = "/nowhere"
    project.defaults.update(login.settings)
    project.slurm()
    return project


def go(project, *names):
    for name in names:
        (project.scratch / f"go.{name}").touch()


def outcomes_of_attempts(result):
    return [[attempt["outcome"] for attempt in test["attempts"]] for test in result.tests.values()]


def test_the_workspace_and_outputs_travel_in_and_results_travel_out(project, login):
    project.script("t", """
        echo "$PWD" >> $S/folders; printf '%s\\n' "$ODD"; cat out/built > $PROCTOR_OUTPUT/copy; test $1 = good""")
    odd = "it's \"$(odd)\" `x` \\ !"
    project.stage("CPU-Build", run=["sh", "-c", "mkdir out; echo made > out/built"], outputs=["out"])
    project.stage("H100-X", "./t good", "./t bad", needs=["CPU-Build"], env={"ODD": odd},
                  slurm={"options": ["--wckey=" + odd]})
    project.stage("H100-2_GPUs-2_Nodes-X", "./t good ranks", needs=["CPU-Build"])
    result = project.run("--add-multi-gpu-test", "--disable-fail-fast", code=1)
    assert [result.outcomes[f"./t {name}"] for name in ("good", "bad", "good ranks")] == ["passed", "failed", "passed"]
    assert result.log("./t bad") == odd + "\n"
    assert Path(result.tests["./t good"]["attempts"][0]["artifacts"][0]).read_text() == "made\n"
    assert (project.root / "out/built").read_text() == "made\n"
    folders = project.noted("folders")
    assert len(folders) == 4 and all(folder.startswith(str(login.remote_dir)) for folder in folders)
    assert not list(login.remote_dir.rglob("journal"))


def test_dropped_connections_lose_and_repeat_nothing(project, login):
    project.script("t", HOLD)
    project.stage("H100-X", "./t a", "./t bad", "./t c")
    process = project.launch("--disable-fail-fast")
    project.await_note("ran")
    assert login.drop_connections() > 0
    go(project, "a")
    wait_until(lambda: "bad" in project.noted("ran"))
    login.go_down()
    go(project, "bad", "c")
    wait_until(lambda: any('"failed"' in path.read_text() for path in login.remote_dir.rglob("journal")))
    login.come_up()
    result = project.finish(process)
    assert outcomes_of_attempts(result) == [["passed"], ["failed"], ["passed"]], result
    assert project.noted("ran") == ["a", "bad", "c"] and result.log("./t bad") == "before bad\nafter bad\n"


def test_a_job_is_kept_if_the_connection_drops_before_sbatch_has_answered(project, login):
    project.slurm(retries=0)
    project.script(login.bin / "sbatch", '/usr/bin/sbatch "$@" >> $S/submitted; exec sleep 5')
    project.stage("H100-X", "true")
    process = project.launch()
    project.await_note("submitted")
    login.drop_connections()
    result = project.finish(process)
    assert result.code == 0 and len(project.noted("submitted")) == 1, result


def test_a_run_is_resumed_and_then_interrupted(project):
    project.script("t", HOLD)
    project.stage("H100-X", "./t a", "./t b")
    process = project.launch()
    project.await_note("ran")
    process.kill()
    process.wait()
    go(project, "a")
    resumed = project.start("run", "--resume", 1, "--json")
    wait_until(lambda: "b" in project.noted("ran"))
    resumed.send_signal(signal.SIGINT)
    result = project.finish(resumed)
    assert list(result.outcomes.values()) == ["passed", "cancelled"] and project.noted("ran") == ["a", "b"], result
    assert result.log("./t a") == "before a\nafter a\n"
    project.cluster.await_idle()


def test_a_login_host_that_is_down_is_named(project, login):
    login.go_down()
    project.stage("H100-X", "true")
    assert "Connection refused" in project.run(code=3).tests["true"]["reason"]


def test_a_probe_a_test_and_the_debug_shell_run_in_the_image_and_the_workspaces_copy(project):
    project.slurm(container=["env", "IMAGE={image}", "MOUNT={workspace}"])
    project.script("look", 'test "$MOUNT" = "$PWD" && echo $SLURM_JOB_NAME $IMAGE >> $S/seen')
    project.stage("H100-X", "./look", image="ci:1", inputs={"probe": ["./look"]})
    project.commit()
    project.run()
    shell = project.start("run", "--executor", "slurm", "--debug", "--stage-list", "H100-X", SHELL="/no/such/shell")
    assert project.finish(shell, "./look\n").code == 0
    assert project.noted("seen") == ["proctor-probe ci:1", "H100-X ci:1", "proctor-probe ci:1", "H100-X ci:1"]
    project.cluster.await_idle()


def test_the_debug_shell_gets_a_terminal(project):
    project.stage("H100-X", "true")
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen([PROCTOR, "run", "--executor", "slurm", "--debug", "--stage-list", "H100-X"],
                             cwd=project.root, env=project.env, stdin=terminal, stdout=terminal, stderr=terminal)
    project.started.append(shell)
    os.write(keyboard, b"test -t 0 && echo $SLURM_JOB_NAME > $S/seen; exit\n")
    assert shell.wait(60) == 0 and project.noted("seen") == ["H100-X"]
    os.close(keyboard)
    os.close(terminal)
    project.cluster.await_idle()


def test_the_server_clears_up_after_a_run_that_died(project, login, bot):
    bot.server.config["slurm"].update(login.settings)
    project.stage("H100-One", "./hold a")
    bot.open().start()
    first = max(login.remote_dir.rglob("journal"), key=os.path.getmtime)
    [process] = bot.server.run_processes()
    os.kill(process, signal.SIGKILL)
    wait_until(lambda: len(project.noted("started")) == 2)
    assert project.jobs(login.remote_dir)[-2]["JobState"] in ("CANCELLED", "COMPLETING") and not first.exists()
    bot.let_go()
    bot.server.await_quiet()
    assert "Run 2 passed" in bot.replies[0]


def test_the_servers_check_asks_slurm_on_the_login_host(project, login, bot):
    project.commit()
    said = []
    for partition, code in (("gpu", 0), ("nosuch", 1)):
        bot.server.config["slurm"].update(login.settings, partition=partition)
        words = ["serve", "--config", bot.server.write_config(), "--check"]
        said.append(project.proctor(*words, code=code, **bot.server.env).err)
    assert "invalid partition specified: nosuch" in said[1]


def test_an_interrupted_run_withdraws_its_waiting_probe(project):
    project.stage("CPU-X", "true", slurm={"options": ["--begin=now+600"]}, inputs={"probe": ["true"]})
    project.commit()
    process = project.launch()
    wait_until(project.cluster.queue)
    process.send_signal(signal.SIGTERM)
    project.finish(process)
    wait_until(lambda: not project.cluster.queue())
