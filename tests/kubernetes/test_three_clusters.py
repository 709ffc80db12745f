"""One run over this machine, a real Slurm behind a real sshd, and a real Kubernetes. They share no workspace."""

import re
import socket
import tempfile
from pathlib import Path

import pytest

import slurm_cluster
import slurm_login
from bot_thread import BotThread
from components import skip_or_fail
from pod_project import PodProject, pod_settings

# These tests share one Slurm, so one worker runs them all.
pytestmark = pytest.mark.xdist_group("slurm")

LAB = {"name": "lab", "kind": "local", "gpu_types": ["RTX4090"]}


@pytest.fixture(scope="module")
def login():
    if reason := slurm_cluster.why_unavailable() or slurm_login.why_unavailable():
        skip_or_fail(f"NO TESTS OF A FLEET: {reason}")
    with slurm_cluster.Cluster() as slurm, slurm_login.LoginHost(slurm) as started:
        yield started


@pytest.fixture
def project(cluster, login):
    login.come_up()
    login.cluster.await_idle()
    made = PodProject(Path(tempfile.mkdtemp(dir=login.cluster.hidden)), cluster)
    made.env["SLURM_CONF"] = "/nowhere"
    made.gpus("NVIDIA GeForce RTX 4090")
    yield made
    left = made.pod_names(), login.cluster.queue()
    made.stop()
    assert not any(left), "pods or jobs have outlived their run"


def cloud(project, *gpu_types, **keys):
    return {"name": "cloud", "kind": "kubernetes", "gpu_types": gpu_types,
            "kubernetes": pod_settings(project.scratch, node_selectors={}), **keys}


def hpc(login, *gpu_types):
    return {"name": "hpc", "kind": "slurm", "gpu_types": gpu_types, "slurm": {**login.settings, "poll_s": 0.3}}


def run(project, *words, **keys):
    return project.proctor("run", "--json", "--executor", "fleet", "--add-multi-gpu-test", *words, **keys)


def places(result):
    return {name: test["attempts"][-1]["place"] for name, test in result.tests.items()}


def test_one_run_spreads_over_three_clusters_and_has_one_verdict(project, login):
    project.config(clusters=[LAB, cloud(project, "A10", "H100"), hpc(login, "CPU", "H100")])
    project.script("t", 'cat out/built; test "$1" != bad')
    project.stage("CPU-Build", run=["sh", "-c", "mkdir out; echo made > out/built"], outputs=["out"])
    project.stage("RTX4090-A", "./t here", needs="CPU-Build")
    project.stage("A10-A", "./t pod", "./t bad", needs="CPU-Build")
    project.stage("H100-2_GPUs-2_Nodes-A", "./t ranks", needs="CPU-Build")
    result = run(project, "--disable-fail-fast", code=1)
    assert [name for name, outcome in result.outcomes.items() if outcome != "passed"] == ["./t bad"]
    assert all("made" in result.log(f"./t {name}") for name in ("here", "pod", "bad", "ranks"))
    where = places(result)
    assert where["./t here"] == f"lab on {socket.gethostname()}"
    assert re.fullmatch(r"cloud pod \S+ on n2", where["./t pod"])
    assert re.fullmatch(r"hpc job \d+ on n\[1-2\]", where["./t ranks"])
    assert not list((project.root / ".proctor-jobs").glob("[!.]*"))


def test_work_leaves_a_cluster_that_is_full_and_one_that_is_down(project, login):
    # No node has eight GPUs, so the pod stays pending.
    project.config(clusters=[cloud(project, "H100", spill_after_s=1), hpc(login, "H100")])
    project.stage("H100-8_GPUs-A", "true", slurm={"gres": "gpu:h100:4"})
    result = run(project)
    assert places(result)["true"].startswith("hpc job ")
    assert "H100-8_GPUs-A: cloud is full, so hpc is asked too" in result.json["notices"]

    login.go_down()
    project.config(clusters=[hpc(login, "A10"), cloud(project, "A10")])
    project.stage("A10-A", "true")
    result = run(project, "--stage-list", "A10-A")
    assert places(result)["true"].startswith("cloud pod ")
    assert "A10-A: hpc does not answer, so cloud is asked too" in result.json["notices"]


def test_the_server_tries_each_cluster_and_runs_on_all_of_them(project, login):
    bot = BotThread(project)
    try:
        bot.server.config.update(executor="fleet", clusters=[LAB, cloud(project, "A10"), hpc(login, "H100")])
        for gpu in ("RTX4090", "A10", "H100"):
            project.stage(f"{gpu}-A", "test -f proctor.yml")
        project.commit()
        said = project.proctor("serve", "--config", bot.server.write_config(), "--check", **bot.server.env).err
        assert "ok: cloud: a test runs there (cloud pod " in said and "ok: hpc: a test runs there (hpc job " in said
        reply = bot.open().say("/bot run")
        assert bot.state() == "success", reply
    finally:
        bot.close()
