import time

import pytest

from harness import wait_until

# This script hangs on the first attempt of the test that $S/victim names, and records its job and node.
STALL = """
    echo $1 >> $S/ran
    if test $1 = "$(cat $S/victim)" -a ! -e $S/stalled; then
      echo $SLURM_JOB_ID $SLURMD_NODENAME > $S/stalled
      exec sleep 600
    fi"""


def stall_at(project, victim, count, name="H100-X", **keys):
    project.script("t", STALL)
    (project.scratch / "victim").write_text(str(victim))
    project.stage(name, *[f"./t {n}" for n in range(1, count + 1)], **keys)
    process = project.launch("--add-multi-gpu-test")
    return process, *project.await_note("stalled").split()


def attempts(result, test):
    return [attempt["outcome"] for attempt in result.tests[test]["attempts"]]


@pytest.mark.parametrize("sbatch", ["echo 'sbatch: error: over quota' >&2; exit 1", "echo 'over quota' >&2"])
def test_a_refused_job_is_tried_a_few_times_and_never_polled_by_id(project, sbatch):
    project.script(project.scratch / "bin/sbatch", "echo >> $S/submitted; " + sbatch)
    project.script(project.scratch / "bin/scancel", "touch $S/cancelled")
    project.stage("H100-X", "true a", "true b")
    result = project.run(code=3)
    assert set(result.outcomes.values()) == {"not_run"} and len(project.noted("submitted")) == 3
    assert "not submitted: " in result.json["stages"][0]["reason"] and "over quota" in result.tests["true a"]["reason"]
    assert not (project.scratch / "cancelled").exists()


def test_a_job_whose_id_was_lost_is_found_and_runs_nothing(project):
    lose_once = 'test -e $S/lost && exec /usr/bin/sbatch "$@"; touch $S/lost; /usr/bin/sbatch --hold "$@" > /dev/null'
    project.script(project.scratch / "bin/sbatch", lose_once)
    project.stage("H100-X", "true")
    project.run()
    assert [job["JobState"] for job in project.jobs()] == ["CANCELLED", "COMPLETED"]


def test_a_gpu_type_that_the_cluster_lacks_stops_no_other_stage(project):
    project.stage("B200-X", "true a")
    project.stage("H100-X", "sleep 2")
    result = project.run(code=3)
    assert result.verdicts == {"B200-X": "not_run", "H100-X": "passed"}
    assert "not submitted: sbatch: error" in result.err


def test_a_node_failure_repeats_only_the_running_test(project):
    project.script("other", "until test $(wc -l < $S/ran) = 11; do sleep 0.1; done")
    project.stage("H100-Other", "./other", slurm={"constraint": "right"})
    project.script(project.scratch / "bin/sbatch", """
        case "$*" in *H100-X*) test -e $S/stalled || set -- --nodelist=n1 "$@";; esac
        exec /usr/bin/sbatch "$@" """)
    process, job, node = stall_at(project, 8, 10)
    project.cluster.run("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    result = project.finish(process)
    assert result.code == 0, result
    assert project.noted("ran") == [str(n) for n in (1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 10)]
    assert (attempts(result, "./t 8"), result.outcomes["./t 8"]) == (["not_run", "passed"], "passed")
    assert f"a node failed under job {job} on n1 (NODE_FAIL)" in result.err
    assert project.jobs()[-1]["ExcNodeList"] == "n1"


def test_preemption_is_no_test_failure(project):
    process, job, node = stall_at(project, 1, 2, "H100-4_GPUs-X")
    project.cluster.run("srun", "-p", "urgent", "-w", node, "--exclusive", "--gres=gpu:4", "true")
    result = project.finish(process)
    assert result.code == 0 and attempts(result, "./t 1") == ["not_run", "passed"], result
    assert "(PREEMPTED)" in result.err


def test_the_jobs_state_overrides_the_failure_that_its_end_caused(project):
    # The failure is in the journal before Proctor asks Slurm, and by then the job has been cancelled.
    project.script(project.scratch / "bin/squeue", """
        test -e $S/doomed && { /usr/bin/scancel $(cat $S/doomed); rm $S/doomed; }
        exec /usr/bin/squeue "$@" """)
    project.slurm(poll_s=3)
    project.script("t", "test -e $S/once || { touch $S/once; echo $SLURM_JOB_ID > $S/doomed; exit 1; }")
    project.stage("H100-X", "./t")
    assert attempts(project.run(), "./t") == ["not_run", "passed"]


def test_slurm_errors_in_a_tests_output_are_not_an_infrastructure_fault(project):
    project.stage("H100-X", "sh -c 'echo slurmstepd: error: JOB 1 CANCELLED DUE TO NODE FAILURE; exit 1'")
    project.run(code=1)
    assert len(project.jobs()) == 1


def test_a_fault_that_persists_makes_the_run_incomplete(project):
    project.slurm(retries=1)
    project.stage("H100-X", "sh -c 'kill -9 $PPID'", "true")
    result = project.run(code=3)
    assert result.json["verdict"] == "incomplete" and "was lost (FAILED)" in result.err
    assert len({job["NodeList"] for job in project.jobs()}) == len(project.jobs()) == 2


@pytest.mark.parametrize("fixed", [True, False])
def test_a_job_that_reached_its_time_limit_is_not_resubmitted_unchanged(project, fixed):
    process, job, _ = stall_at(project, 1, 2, timeout_s=180, slurm={"time": 30} if fixed else {})
    # Slurm checks time limits only twice a minute, so the test also covers an outage during that wait.
    project.cluster.run("scontrol", "update", f"jobid={job}", "endtime=now+1")
    project.cluster.stop("controller")
    for line in process.stderr:
        if "Slurm does not answer" in line:
            break
    project.cluster.start_controller()
    result = project.finish(process)
    assert "reached its time limit" in " ".join(result.json["notices"])
    if fixed:
        assert (result.code, result.outcomes) == (3, {"./t 1": "not_run", "./t 2": "passed"})
    else:
        assert result.code == 0 and project.jobs()[1]["TimeLimit"] == "00:16:00"


def test_a_job_is_found_again_after_an_outage(project):
    project.script("t", "echo >> $S/ran; until test -e $S/go; do sleep 0.05; done; false")
    project.stage("H100-X", "./t")
    process = project.launch()
    project.await_note("ran")
    project.cluster.stop("controller")
    (project.scratch / "go").touch()
    wait_until(lambda: project.proctor("show", "--json").json.get("notices"))
    project.cluster.start_controller()
    result = project.finish(process)
    assert (result.code, attempts(result, "./t"), len(project.jobs())) == (1, ["failed"], 1)


def test_a_failed_preflight_moves_the_job_to_another_node(project):
    project.script("check", "test -e $S/bad || echo $SLURMD_NODENAME > $S/bad; ! grep $SLURMD_NODENAME $S/bad")
    project.slurm(preflight=["./check"])
    project.stage("H100-X", "sh -c 'echo $SLURMD_NODENAME'")
    result = project.run()
    (test,) = result.tests
    assert attempts(result, test) == ["passed"] and result.log(test).strip() != project.await_note("bad")
    assert f"the preflight failed on {project.await_note('bad')}" in result.err


def test_without_a_good_node_no_test_runs(project):
    project.slurm(preflight=["false"])
    project.stage("H100-X", "touch ran")
    result = project.run(code=3)
    assert "the preflight failed" in result.tests["touch ran"]["reason"] and not (project.root / "ran").exists()


def test_a_test_that_exits_0_on_the_preemption_signal_has_not_passed(project):
    project.slurm(partition="grace", wrapper=["srun"])
    project.script("t", """
        test -e $S/node && exit 0
        trap 'exit 0' TERM; echo $SLURMD_NODENAME > $S/node; sleep 600 & wait""")
    project.stage("H100-4_GPUs-X", "./t")
    process = project.launch("--add-multi-gpu-test")
    project.cluster.run("srun", "-p", "urgent", "-w", project.await_note("node"), "--exclusive", "--gres=gpu:4", "true")
    assert attempts(project.finish(process), "./t") == ["not_run", "passed"]


def test_time_spent_suspended_is_no_timeout(project):
    process, job, _ = stall_at(project, 1, 1, timeout_s=6)
    project.cluster.run("scontrol", "suspend", job)
    time.sleep(6)
    project.cluster.run("scontrol", "resume", job)
    assert attempts(project.finish(process), "./t 1") == ["not_run", "passed"]


def test_a_job_that_could_never_start_is_shortened_or_given_up(project):
    project.slurm(partition="short", patience_s=1)
    project.stage("H100-Estimated", "true a")
    project.stage("H100-Fixed", "true b", slurm={"time": 61})
    project.stage("H100-3_GPUs-3_Nodes-X", "true c", slurm={"time": 5})
    result = project.run("--add-multi-gpu-test", code=3)
    assert list(result.outcomes.values()) == ["passed", "not_run", "not_run"], result.err
    assert "set a shorter slurm.time" in result.tests["true b"]["reason"]


def test_an_outage_between_stages_uses_up_no_retry(project):
    project.slurm(retries=0)
    project.stage("CPU-Build", run=["sh", "-c", "touch $S/down"])
    project.stage("H100-X", "true", needs=["CPU-Build"])
    for program in ("sbatch", "squeue"):
        project.script(project.scratch / "bin" / program, f"""
            test -e $S/down && {{ echo >> $S/refused; exit 1; }}; exec /usr/bin/{program} "$@" """)
    process = project.launch()
    wait_until(lambda: len(project.noted("refused")) > 5)
    (project.scratch / "down").unlink()
    assert project.finish(process).code == 0


def test_jobs_are_followed_where_the_site_rewrites_comments(project):
    project.script(project.scratch / "bin/sbatch", """
        for word; do shift; case $word in --comment=*) word=--comment=site;; esac; set -- "$@" "$word"; done
        exec /usr/bin/sbatch "$@" """)
    project.stage("H100-X", "sleep 1", "false")
    project.run(code=1)
    assert len(project.jobs()) == 1
