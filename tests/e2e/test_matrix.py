"""plan --format github-matrix, and the examples that use it."""

import json
import re
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
import yaml

from harness import BUILD, ROOT

WAIVES = "waives/waives.txt"


def matrix(project, *words, **keys):
    return project.proctor("plan", "--format", "github-matrix", *words, **keys)


def jobs_of(project, *words):
    return {job["stage"]: job for job in matrix(project, *words).json["include"]}


def shell(project, script, program="sh", **env):
    env = {**project.env, "PATH": f"{BUILD}:{project.env['PATH']}", **env}
    return subprocess.run([program, "-ec", script], cwd=project.root, env=env, capture_output=True, text=True)


def pairs(document):
    return {(stage["name"], test["id"]) for stage in document["stages"] for test in stage["tests"]}


def run_jobs(project, jobs):
    runs = [shell(project, job["command"] + " --json") for job in jobs.values()]
    assert [run.returncode for run in runs] == [0] * len(jobs), runs
    return [json.loads(run.stdout) for run in runs]


@pytest.fixture
def sharded(project):
    project.stage("CPU-Build", run=["true"])
    project.stage("CPU-Smoke", "echo smoke", "echo alarm", needs=["CPU-Build"])
    project.stage("CPU-Unit", "echo a", """echo "it's $HOME, `b`" [1]""", "echo c=", shards=2, needs=["CPU-Smoke"])
    project.stage("CPU-Other", "echo d", "echo a")
    project.stage("CPU-Post-Merge", "echo late", "echo later")
    return project


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--post-merge"],
        ["--stage-list", "CPU-Unit-2"],
        ["--skip-test"],
        ["--test", "*it's*", "--test", "echo d", "--test", "echo c=", "--test", "echo late"],
        ["--test", "echo a", "--test", "echo smoke"],
    ],
    ids=" ".join,
)
def test_the_jobs_run_exactly_the_planned_tests(sharded, flags):
    jobs = jobs_of(sharded, *flags)
    runs = run_jobs(sharded, jobs)
    assert set().union(*map(pairs, runs)) == pairs(sharded.proctor("plan", "--json", *flags).json)
    for job, run in zip(jobs.values(), runs):
        assert [stage["name"] for stage in run["stages"]] == [*job["needs"], job["stage"]]
        assert len(run["stages"][-1]["tests"]) == job["test_count"]


def test_a_needed_stage_gets_no_job_of_its_own(sharded):
    needs = ["CPU-Build", "CPU-Smoke"]
    expected = {"CPU-Unit-1": needs, "CPU-Unit-2": needs, "CPU-Other": []}
    assert {name: job["needs"] for name, job in jobs_of(sharded).items()} == expected
    sharded.stage("CPU-Build", run=["false"])
    assert shell(sharded, jobs_of(sharded)["CPU-Unit-1"]["command"]).returncode == 1


def test_jobs_keep_the_plans_base_commit_when_its_branch_moves(project):
    project.stage("CPU-X", "true", "false")
    project.stage("CPU-Post-Merge", "echo unwaived", "echo other")
    project.write(WAIVES, "echo unwaived SKIP (1)\n")
    project.commit()
    project.git("branch", "topic")
    project.write(WAIVES, "echo unwaived SKIP (1)\nfalse SKIP (2)\n")
    project.commit()
    project.git("switch", "topic")
    project.write(WAIVES, "")
    project.commit()
    jobs = jobs_of(project, "--base", "main")
    project.git("branch", "-f", "main", "main~")
    outcomes = [{test["id"]: test["outcome"] for test in run["stages"][0]["tests"]} for run in run_jobs(project, jobs)]
    assert outcomes == [{"true": "passed", "false": "waived"}, {"echo unwaived": "passed"}]


def test_an_unwaived_name_with_a_star_selects_only_its_own_test(project):
    project.stage("CPU-Post-Merge", "echo *", "echo other")
    project.write(WAIVES, "echo * SKIP (1)\n")
    project.commit()
    project.write(WAIVES, "")
    [job] = matrix(project, "--base", "main").json["include"]
    assert project.proctor(*job["arguments"], "--json").outcomes == {"echo *": "passed"}


def test_jobs_carry_the_options_of_a_run(project):
    project.stage("CPU-X", "true")
    repeated = jobs_of(project, "--repeat", 2, "--disable-fail-fast", "--detailed-log", "--here")
    assert repeated["CPU-X"]["arguments"][3:] == ["--repeat", "2", "--disable-fail-fast", "--detailed-log"]
    project.commit()
    project.run()
    for flags in [["--reuse-test"], ["--reuse-test", "1"]]:
        assert run_jobs(project, jobs_of(project, *flags))[0]["stages"][0]["tests"][0]["outcome"] == "reused"


def test_a_job_asks_for_the_hardware_of_all_its_work(project):
    project.stage("H100-4_GPUs-X", "a")
    project.stage("AnyGPU-X", "a", gpu="*")
    project.stage("AnyGPU-After", "a", gpu="*", needs=["H100-4_GPUs-X"])
    project.stage("CPU-Report", run=["true"], needs=["H100-4_GPUs-X"])
    project.stage("B200-16_GPUs-2_Nodes-X", "a")
    project.stage("A10-Few", "a", "b", shards=3)
    project.write(WAIVES, "b SKIP (1)\n")
    result = matrix(project, "--post-merge")
    assert result.err == ""
    assert {job["stage"]: job["label"] for job in result.json["include"]} == {
        "AnyGPU-X": "gpu-x1",
        "AnyGPU-After": "h100-x4",
        "CPU-Report": "h100-x4",
        "B200-16_GPUs-2_Nodes-X": "b200-x16-2-nodes",
        "A10-Few-1": "a10-x1",
        "A10-Few-2": "cpu",
        "A10-Few-3": "cpu",
    }
    run_jobs(project, jobs_of(project, "--stage-list", "A10-Few-2,A10-Few-3"))
    project.stage("A10-After", "a", needs=["H100-4_GPUs-X"])
    assert "its machine must have A10 and H100" in matrix(project).err


def test_a_disabled_stage_gets_a_job_only_if_it_was_asked_for_or_is_needed(project):
    project.stage("CPU-On", "true")
    project.stage("H100-Off", "echo off", disabled="no machine")
    result = matrix(project)
    assert [job["stage"] for job in result.json["include"]] == ["CPU-On"]
    assert "H100-Off gets no job, because it is disabled: no machine" in result.err
    project.stage("CPU-After", "true", needs=["H100-Off"])
    for flags in [["--stage-list", "H100-Off"], ["--test", "echo off"], ["--stage-list", "CPU-After"]]:
        (job,) = jobs_of(project, *flags).values()
        assert (job["label"], shell(project, job["command"]).returncode) == ("cpu", 3)


def test_a_stage_that_takes_all_gpus_is_not_sent_to_a_cpu_machine(project):
    project.stage("Suite", "true", gpu="all")
    assert jobs_of(project)["Suite"]["label"] == "all-gpus"


def test_an_empty_plan_is_exit_4(project):
    project.stage("CPU-Post-Merge", "true")
    assert matrix(project, code=4).out == '{"include":[]}\n'


def test_more_jobs_than_github_takes_are_refused(project):
    project.stage("CPU-Build", run=["true"])
    project.stage("CPU-X", "true", shards=256, needs=["CPU-Build"])
    assert len(jobs_of(project)) == 256
    project.stage("CPU-Y", "true")
    refused = matrix(project, code=2)
    assert refused.out == "" and "257 jobs, over GitHub's limit of 256" in refused.err


def test_unknown_formats_and_contradicting_flags_are_refused(project):
    project.stage("CPU-X", "true")
    assert project.proctor("plan", "--format", "json").out == project.proctor("plan", "--json").out
    assert project.proctor("plan", "--format", "text").out == project.proctor("plan").out
    assert "takes text, json or github-matrix" in project.proctor("plan", "--format", "github", code=2).err
    for flags in [["--json"], ["--debug"], ["--list", "CPU-X"]]:
        refused = matrix(project, *flags, code=2)
        assert refused.out == "" and "contradict" in refused.err


@pytest.fixture
def pull_request(project):
    """A project with two shards, of which the second fails."""
    project.stage("CPU-X", "echo fine", "false", shards=2)
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    return project


def junit_failures(project):
    return len(ElementTree.parse(project.root / "junit.xml").findall(".//failure"))


def test_the_github_actions_example_plans_runs_and_reports_a_failure(pull_request):
    project = pull_request
    jobs = yaml.safe_load((ROOT / "examples/github-actions.yml").read_text())["jobs"]
    output, summary = project.scratch / "output", project.scratch / "summary"

    def run_job(name, **env):
        script = "\n".join(step["run"] for step in jobs[name]["steps"] if "run" in step)
        env.update(GITHUB_BASE_REF="main", GITHUB_OUTPUT=str(output), GITHUB_STEP_SUMMARY=str(summary))
        return shell(project, script, "bash", **env).returncode

    assert run_job("plan") == 0
    (line,) = output.read_text().splitlines()
    include = json.loads(line.removeprefix("matrix="))["include"]
    assert set(re.findall(r"\bmatrix\.(\w+)", json.dumps(jobs["test"]))) <= set(include[0])
    for job, code in zip(include, [0, 1], strict=True):
        assert run_job("test", COMMAND=job["command"]) == code
        downloaded = project.write(f"jobs/job-{job['stage']}/result.json", "")
        (project.root / "result.json").replace(downloaded)
    assert (run_job("verdict", RESULT="failure"), junit_failures(project)) == (1, 1)
    assert "CPU-X-1" in summary.read_text() and "CPU-X-2" in summary.read_text()
    downloaded.unlink()
    assert run_job("verdict", RESULT="success") == 3
    project.stage("CPU-X", "true")
    project.write("jobs/job-CPU-X-1/result.json", project.run().out)
    assert [run_job("verdict", RESULT=result) for result in ["success", "failure", "skipped"]] == [0, 1, 1]
    project.stage("CPU-X", "true", disabled="no machine")
    assert run_job("plan") == 4


@pytest.mark.parametrize("target", ["main", ""])
def test_the_jenkins_example_plans_runs_and_reports_a_failure(pull_request, target):
    pipeline = (ROOT / "examples/Jenkinsfile").read_text()
    check, plan, run, verdict = re.findall(r"(?:sh|def plan =) '(.*)'", pipeline)
    assert shell(pull_request, check).returncode == 0
    include = json.loads(shell(pull_request, plan, CHANGE_TARGET=target).stdout)["include"]
    assert set(re.findall(r"\bjob\.(\w+)", pipeline)) <= set(include[0])
    assert ("--base" in include[0]["arguments"]) == bool(target)
    for index, job in enumerate(include):
        assert shell(pull_request, run, COMMAND=job["command"], INDEX=str(index)).returncode == index
        assert shell(pull_request, verdict).returncode == [3, 1][index]
    assert junit_failures(pull_request) == 1
