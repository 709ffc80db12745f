"""A verdict depends on the tests alone: not on shards, retries, or whoever reads the output."""

import json
import os
import resource
import signal
import subprocess

import pytest
from jsonschema import Draft7Validator

import schemas
from harness import PROCTOR, wait_until

FLOORS = [{"test": "*", "metric": "copy", "gpu": "*", "min": 100}]
ONLY_SKIPS = "every test that started skipped itself, so nothing was tested on the GPU"


def validate(document):
    Draft7Validator(schemas.closed(schemas.load("output/run"))).validate(document)


def test_a_floor_judges_every_metric_that_a_command_prints(project):
    good = "echo proctor-metric: copy 150"
    values = ["nan", "inf", "-inf", "1e999", "N/A"]
    project.script("report", f"{good}; echo proctor-metric: copy $1 GB/s; {good}")
    project.script("many", f"seq -f 'proctor-metric: m%g 1' 1200; {good}; echo proctor-metric: copy 3; {good}")
    project.script("skips", "echo proctor-metric: copy 3; exit 77")
    project.config(floors=FLOORS)
    project.stage("CPU-X", "./many", "./skips", "./report 100", *[f"./report {value}" for value in values])
    result = project.run("--disable-fail-fast", code=1)
    assert [name for name, outcome in result.outcomes.items() if outcome != "failed"] == ["./report 100"]
    assert result.tests["./many"]["reason"].startswith("copy is 3, below the floor of 100")
    assert result.tests["./report 1e999"]["reason"].startswith("copy is not a finite number")
    assert result.tests["./report nan"]["attempts"][0]["metrics"][1] == {"name": "copy", "value": None, "unit": "GB/s"}
    validate(result.json)
    assert project.proctor("show", "--json").json == result.json


def test_a_floor_sees_a_metric_without_a_value_and_one_far_into_a_line(project):
    project.script("bar", "echo proctor-metric: copy 150; printf %$1s ''; printf 'proctor-metric: copy %s' $2\n"
                          "printf %$3s ''")
    project.script("dense", "seq -f 'proctor-metric: copy %g' 100 999 | tr '\\n' '\\r'")
    project.config(floors=FLOORS)
    slow = ["./bar 0 '' 0", "./bar 8185 3 0", "./bar 200000 3 0", "./bar 15350 3 200000"]
    project.stage("CPU-X", "./dense", "./bar 200000 150 200000", *slow)
    result = project.run("--disable-fail-fast", code=1)
    assert [name for name, outcome in result.outcomes.items() if outcome == "failed"] == slow
    assert [metric["value"] for metric in result.tests["./dense"]["attempts"][0]["metrics"]] == list(range(100, 1000))


def test_no_other_case_switches_a_floor_off(project):
    others = {
        "xpass": "@pytest.mark.xfail\ndef test_other(): pass",
        "xfail": "@pytest.mark.xfail\ndef test_other(): assert False",
        "unstable": "def test_other(): assert False",
        "retried": "def test_other():\n    print('proctor-metric: copy 150')\n    assert again(__name__)",
    }
    start = ("import os, pytest\ndef again(name):\n    path = os.environ['S'] + '/' + name\n"
             "    return os.path.exists(path) or os.mkdir(path)\n")
    for name, other in others.items():
        project.write(f"tests/test_{name}.py", f"{start}def test_slow(): print('proctor-metric: copy 3')\n{other}\n")
    project.write("tests/test_fast.py", f"{start}def test_fast(): print('proctor-metric: copy 150')\n"
                                        "def test_other(): assert again(__name__)\n")
    project.write("waives/waives.txt", "test_unstable.py::test_other UNSTABLE (bug 7)\n")
    project.use_pytest(floors=FLOORS, retry={"times": 1})
    project.stage("CPU-X", "test_fast.py", *[f"test_{name}.py" for name in others])
    outcomes = project.run("--disable-fail-fast", code=1).outcomes
    assert outcomes == {"test_fast.py": "flaky", **{f"test_{name}.py": "failed" for name in others}}


def run_as_jobs(project, shards, *flags):
    for shard in range(1, shards + 1):
        result = project.finish(project.start("run", "--json", "--stage-list", f"H100-T-{shard}", *flags))
        (project.scratch / f"{shard}.json").write_text(result.out)
    files = [project.scratch / f"{shard}.json" for shard in range(1, shards + 1)]
    return project.finish(project.start("show", *files, "--json"))


@pytest.mark.parametrize("first, verdict", [("true", "passed"), ("sh -c 'exit 77' first", "incomplete")])
def test_skips_are_judged_on_all_shards_of_a_stage(project, first, verdict):
    flags = ["--inventory", project.inventory(2)]
    for shards in (1, 2, 3):
        project.stage("H100-T", first, "sh -c 'exit 77'", shards=shards)
        assert project.finish(project.start("run", "--json", *flags)).json["verdict"] == verdict
        assert run_as_jobs(project, shards, *flags).json["verdict"] == verdict


def test_a_lone_shard_of_skips_is_never_green_and_points_to_the_join(project):
    project.stage("H100-T", "sh -c 'exit 77' 1", "sh -c 'exit 77' 2", shards=2)
    joined = run_as_jobs(project, 2, "--inventory", project.inventory(1))
    alone = json.loads((project.scratch / "1.json").read_text())
    assert alone["verdict"] == "incomplete" and "'proctor show FILE...' judges" in alone["stages"][0]["reason"]
    assert [stage["reason"] for stage in joined.json["stages"]] == [ONLY_SKIPS] * 2


def test_a_shard_without_a_case_does_not_make_up_for_skips(project):
    project.use_pytest()
    config = json.loads((project.root / "proctor.yml").read_text())
    project.config(runners=[{**config["runners"][0], "split": "case"}])
    project.write("tests/test_a.py", "import pytest\ndef test_a(): pytest.skip('no driver')")
    project.stage("H100-T", "test_a.py", shards=2)
    flags = ["--inventory", project.inventory(2)]
    assert ONLY_SKIPS in [stage.get("reason") for stage in project.run(*flags, code=3).json["stages"]]
    assert run_as_jobs(project, 2, *flags).json["verdict"] == "incomplete"


def test_tests_go_on_while_nobody_reads_the_output(project):
    project.script("loud", "yes $(seq -s - 400) | head -n 7000; echo >$S/done")
    project.stage("CPU-X", "./loud")
    process = project.start("run", "--detailed-log", "--json")
    project.await_note("done")
    result = project.finish(process)
    assert result.outcomes == {"./loud": "passed"}
    assert "note: left out " in result.err and result.err.count("[./loud] ") < 7000
    assert result.log("./loud").count("\n") == 7000


def test_a_signal_ends_a_run_whose_output_nobody_reads(project):
    project.script("loud", "seq 100000; echo >$S/done; exec sleep 600")
    project.stage("CPU-X", "./loud")
    process = project.start("run", "--detailed-log", "--junit", "out.xml")
    project.await_note("done")
    process.terminate()
    wait_until(lambda: process.poll() is not None)
    assert process.returncode > 0 and "interrupted by SIGTERM" in (project.root / "out.xml").read_text()


@pytest.mark.parametrize("is_open", [False, True], ids=["no reader", "idle reader"])
def test_a_signal_ends_a_run_whose_report_is_a_pipe_that_nobody_reads(project, is_open):
    pipe = project.scratch / "pipe"
    os.mkfifo(pipe)
    project.stage("CPU-X", "true")
    with open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as held:
        while held.write(b"x" * 4096):
            pass
        if not is_open:
            held.close()
        process = project.start("run", "--junit", "out.xml", "--html", pipe)
        wait_until((project.root / "out.xml").exists)
        process.terminate()
        result = project.finish(process)
    assert result.code > 0 and f"cannot write '{pipe}'" in result.err, result


def test_a_report_reaches_the_reader_of_a_named_pipe(project):
    pipe = project.scratch / "pipe"
    os.mkfifo(pipe)
    project.stage("CPU-X", "true")
    process = project.start("run", "--junit", "out.xml", "--html", pipe)
    wait_until((project.root / "out.xml").exists)
    assert pipe.read_text().rstrip().endswith("</html>") and project.finish(process).code == 0


@pytest.mark.parametrize("limit, listed", [(120_000, True), (5_000, False)])
def test_a_result_that_the_receiver_finds_too_large_is_shortened(project, receiver, limit, listed):
    project.script("fails", "for line in $(seq 20); do seq -s x 90; done; exit $(($1 < 3))")
    project.stage("CPU-X", *[f"./fails {n}" for n in range(3)], *[f"true {n} {'x' * 3000}" for n in range(40)])
    receiver.answer = lambda request: (413 if len(request.raw) > limit else 200, {})
    ran = project.run("--disable-fail-fast", "--webhook", receiver.url, code=1)
    assert "did not reach" not in ran.err and "missed" not in ran.err
    body = receiver.requests[-1].body
    assert (body["event"], body["verdict"], body["totals"]) == ("run.finished", "failed", ran.json["totals"])
    assert "too large to send" in body["shortened"] and ("./fails 2" in json.dumps(body["stages"])) == listed
    receiver.answer = lambda request: (413, {})
    assert "HTTP 413" in project.proctor("show", "--webhook", receiver.url, code=3).err


def test_a_stopped_agent_is_continued(project):
    project.script("stops", "kill -STOP $PPID")
    project.stage("CPU-X", "./stops")
    assert len(project.run().tests["./stops"]["attempts"]) == 1


def test_an_agent_that_is_stopped_again_and_again_is_replaced(project):
    project.script("stops", "mkdir $S/once || exit 0; while kill -STOP $PPID; do sleep 0.01; done; sleep 600")
    project.stage("CPU-X", "./stops")
    lost, passed = project.run().tests["./stops"]["attempts"]
    assert (lost["reason"], passed["outcome"]) == ("its worker was lost (it had stopped working)", "passed")


def test_a_run_ends_although_an_idle_agent_is_stopped(project):
    project.script("first", "echo $PPID >$S/agent")
    project.script("second", "echo >$S/started; until [ -e $S/go ]; do sleep 0.01; done")
    project.stage("CPU-X", "./second", "./first")
    process = project.start("run", "-j", 2)
    project.await_note("started")
    agent = int(project.await_note("agent"))
    next(line for line in process.stderr if "./first" in line)
    os.kill(agent, signal.SIGSTOP)
    (project.scratch / "go").touch()
    assert project.finish(process).code == 0


@pytest.mark.parametrize("descriptors, codes", [(6, {2, 3}), (12, {0, 3}), (32, {0})])
def test_a_run_makes_do_with_few_descriptors(project, descriptors, codes):
    project.stage("CPU-X", *[f"true {n}" for n in range(30)])
    done = subprocess.run([PROCTOR, "run", "-j", "30"], cwd=project.root, env=project.env, capture_output=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors)),
                          timeout=60)
    assert done.returncode in codes, done


def test_a_killed_run_leaves_no_report_that_ends_in_an_old_pass(project):
    project.script("t", "test ! -e $S/hold || { echo >$S/started; exec sleep 600; }")
    project.stage("CPU-X", "./t")
    reports = {flag: project.scratch / flag for flag in ("--junit", "--html", "--summary")}
    flags = [word for pair in reports.items() for word in pair]
    project.run(*flags)
    (project.scratch / "hold").touch()
    process = project.start("run", *flags)
    project.await_note("started")
    process.kill()
    process.wait()
    assert all("The latest run has no result" in path.read_text() for path in reports.values())
    (project.scratch / "hold").unlink()
    project.run(*flags)
    headings = [line for line in reports["--summary"].read_text().splitlines() if line.startswith("### ")]
    assert [heading.partition(" in ")[0] for heading in headings] == ["### Run 1 passed", "### Run 3 passed"]


@pytest.mark.parametrize("name", ["a\tb", "\u202edessap", "x\x1b[2Jy", "a\u200b'\u2066é"])
def test_a_name_is_shown_as_it_is_and_can_be_repeated(project, name):
    project.script("fails", 'echo "error: $1 \u202e"; echo "$1" >>$S/ran; exit 1')
    project.stage("CPU-X", f'./fails "{name}"')
    files = {flag: project.scratch / flag for flag in ("--junit", "--html", "--summary")}
    result = project.run(*[word for pair in files.items() for word in pair], code=1)
    texts = [result.err, *[path.read_text() for path in files.values()]]
    assert all("U+202E" in text for text in texts)
    assert not any(control in text for text in [result.out, *texts] for control in "\u202e\u200b\u2066\x1b")
    command = result.err.partition("repeat: ")[2].partition("\n")[0]
    again = subprocess.run(["sh", "-c", command], cwd=project.root, env=project.env, capture_output=True)
    assert again.returncode == 1 and (project.scratch / "ran").read_text() == f"{name}\n" * 2, again
