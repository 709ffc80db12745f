"""The limits of a site, against two real clusters with one slurmdbd. Starting them is slow, so one test has all."""

import os
import signal

import pytest

import slurm_accounting
import slurm_cluster
from components import skip_or_fail
from harness import wait_until

LIMITS = {
    "wall": ["MaxWall=31"],
    "deny": ["MaxWall=23", "Flags=DenyOnLimit"],
    "minutes": ["MaxTRESMinsPerJob=cpu=40"],
    "least": ["MinTRESPerJob=cpu=2"],
    "most": ["MaxTRESPerJob=cpu=1"],
    "one": ["MaxSubmitJobsPerUser=1"],
}


@pytest.fixture
def clusters():
    if reason := slurm_cluster.why_unavailable() or slurm_accounting.why_unavailable():
        skip_or_fail(f"NO TESTS OF ACCOUNTING: {reason}")
    with slurm_accounting.Accounting() as accounting:
        for name, limits in LIMITS.items():
            accounting.manage("add", "qos", name, *limits)
        with slurm_cluster.Cluster(accounting=accounting, settings="EnforcePartLimits=ALL\n") as default:
            with slurm_cluster.Cluster(accounting=accounting, name="east") as other:
                yield default, other


@pytest.fixture
def cluster(clusters):
    return clusters[0]


def check_time_limits(project):
    stages = {"Wall": {"qos": "wall"}, "Deny": {"qos": "deny"}, "Minutes": {"qos": "minutes"},
              "Short": {"partition": "short"}}
    project.slurm(retries=0)
    for name, keys in stages.items():
        project.stage(f"CPU-{name}", f"true {name}", timeout_s=70 * 60, slurm=keys)
    project.run()
    limits = {job["JobName"]: job["TimeLimit"] for job in project.jobs() if job["StartTime"] != "None"}
    assert limits == {
        "CPU-Wall": "00:31:00", "CPU-Deny": "00:23:00", "CPU-Minutes": "00:36:00", "CPU-Short": "01:00:00"}


def check_debug_shell(project):
    shell = project.start("run", "--executor", "slurm", "--debug", "--stage-list", "CPU-Wall", SHELL="/bin/sh")
    result = project.finish(shell, "squeue --noheader --format=%l --jobs=$SLURM_JOB_ID; exit\n")
    assert (result.code, result.out) == (0, "31:00\n"), result


def check_jobs_that_cannot_start(project):
    project.slurm(patience_s=1)
    project.stage("CPU-Least", "true least", slurm={"qos": "least"})
    project.stage("CPU-Most", "true most", slurm={"qos": "most", "cpus_per_task": 2})
    project.stage("CPU-Fixed", "true fixed", slurm={"qos": "deny", "time": 60})
    tests = project.run("--stage-list", "CPU-Least,CPU-Most,CPU-Fixed", code=3).tests
    assert "cannot start (QOSMinCpuNotSatisfied)" in tests["true least"]["reason"]
    assert "cannot start (QOSMaxCpuPerJobLimit)" in tests["true most"]["reason"]
    assert tests["true fixed"]["reason"].endswith("set a shorter slurm.time (gave up after 1 job)")


def check_waiting_for_room(project):
    project.slurm(retries=0, qos="one")
    project.stage("CPU-Room1", "sleep 1")
    project.stage("CPU-Room2", "sleep 1.1")
    assert project.run("--stage-list", "CPU-Room*").err.count("QOSMaxSubmitJobPerUserLimit") == 1


def check_named_clusters(project, other):
    project.slurm()
    project.script("hold", "echo $1 $SLURM_CLUSTER_NAME >> $S/held; exec sleep 600")
    project.stage("CPU-At1", "./hold 1", slurm={"options": ["--clusters=east"]})
    project.stage("CPU-At2", "./hold 2", slurm={"options": ["-Mtest"]})
    project.stage("CPU-At3", "./hold 3")
    process = project.launch("--stage-list", "CPU-At*")
    wait_until(lambda: len(project.noted("held")) == 3)
    process.kill()
    process.wait()
    project.script(project.scratch / "bin/squeue", '/usr/bin/squeue "$@" && echo >> $S/listed')
    resumed = project.start("run", "--resume", 4, "--json")
    wait_until(lambda: len(project.noted("listed")) > 4)
    resumed.send_signal(signal.SIGINT)
    result = project.finish(resumed)
    assert sorted(project.noted("held")) == ["1 east", "2 test", "3 test"]
    assert [len(test["attempts"]) for test in result.tests.values()] == [1, 1, 1], result
    assert "@east on n" in result.tests["./hold 1"]["attempts"][0]["place"]
    other.await_idle()
    project.cluster.await_idle()


def test_the_server_cancels_a_dead_runs_job_on_a_cluster_that_only_its_stage_names(project, clusters, bot):
    bot.server.config["stage_slurm_keys"] = ["options"]
    project.stage("CPU-East", "./hold a", slurm={"options": ["--clusters=east"]})
    bot.open().start()
    [first] = clusters[1].queue()
    [process] = bot.server.run_processes()
    os.kill(process, signal.SIGKILL)
    wait_until(lambda: len(project.noted("started")) == 2)
    wait_until(lambda: first not in clusters[1].queue())
    bot.say("/bot kill")


def test_a_sites_limits_are_followed(project, clusters):
    check_time_limits(project)
    check_jobs_that_cannot_start(project)
    check_waiting_for_room(project)
    check_named_clusters(project, clusters[1])
    check_debug_shell(project)
