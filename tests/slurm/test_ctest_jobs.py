from cmake_project import add_test, case_outcomes, noted_test, overlaps, use_ctest
from harness import wait_until

RUNNERS = [{"match": "*", "kind": "ctest", "dir": "build"}]


def test_locks_hold_between_jobs_and_a_fixture_stays_in_one(project):
    job = "echo $SLURM_JOB_ID >>$S/jobs"
    use_ctest(project, noted_test("setup", job, FIXTURES_SETUP="f"), noted_test("cleanup", job, FIXTURES_CLEANUP="f"),
              *(noted_test(name, job, FIXTURES_REQUIRED="f", RESOURCE_LOCK="l") for name in "ab"),
              *(noted_test(f"t{n}", "sleep 0.3", RESOURCE_LOCK="l") for n in range(8)),
              add_test("groups", "test $CTEST_RESOURCE_GROUP_COUNT = 1", RESOURCE_GROUPS="gpus:1"))
    project.slurm({"runners": RUNNERS})
    project.stage("H100-X", "*", shards=2)
    assert list(case_outcomes(project.run()).values()) == ["passed"] * 13
    assert len(project.noted("jobs")) == 4 and len(set(project.noted("jobs"))) == 1
    assert not overlaps(project.noted("log"))


def test_a_retry_sets_its_fixture_up_again(project):
    use_ctest(project, noted_test("setup", FIXTURES_SETUP="f"), noted_test("good", FIXTURES_REQUIRED="f"),
              noted_test("flaky", "test -e $S/tried || { touch $S/tried; exit 1; }", FIXTURES_REQUIRED="f"))
    project.slurm({"runners": RUNNERS, "retry": {"times": 1}})
    project.stage("H100-X", "*")
    assert case_outcomes(project.run()) == {"setup": "passed", "good": "passed", "flaky": "flaky"}
    assert project.noted("log")[::2] == ["+setup", "+good", "+flaky", "+setup", "+flaky"]


def test_a_resumed_run_keeps_the_order_between_entries(project):
    waits = "echo here >$S/waiting\nuntil test -e $S/go\ndo sleep 0.05\ndone"
    use_ctest(project, noted_test("last", DEPENDS="second"), noted_test("second", DEPENDS="first"),
              noted_test("first", waits))
    project.slurm({"runners": RUNNERS})
    project.stage("H100-X", "last", "second", "first")
    project.commit()
    process = project.launch()
    project.await_note("waiting")
    wait_until(lambda: "H100-X  first" in project.finish(project.start("show", 1)).out)
    process.kill()
    process.wait()
    (project.scratch / "go").touch()
    assert set(project.run("--resume", 1).outcomes.values()) == {"passed"}
    assert project.noted("log") == ["+first", "-first", "+second", "-second", "+last", "-last"]


def test_each_rank_of_a_multi_node_stage_runs_the_entry_with_its_fixtures(project):
    use_ctest(project, noted_test("a", FIXTURES_REQUIRED="f"), noted_test("setup", FIXTURES_SETUP="f"), noted_test("b"))
    project.slurm({"runners": RUNNERS})
    project.stage("H100-2_GPUs-2_Nodes-X", "a")
    assert case_outcomes(project.run("--add-multi-gpu-test")) == {"setup": "passed", "a": "passed"}
    assert project.noted("log").count("+a") == 2
