"""Checks that the schemas of the JSON output agree with what the commands print."""

import json
import re
import sys
from collections import defaultdict

import pytest

import schemas
from harness import BUILD, H100, wait_until

WAIVES = "waives/waives.txt"
# The commands whose schema is named after another command.
SCHEMA_OF_COMMAND = {"show": "run", "import": "init"}


class Outputs:
    """Runs commands with --json, and keeps what they print under their schema's name."""

    def __init__(self, project):
        self.project = project
        self.by_schema = defaultdict(list)

    def __call__(self, command, *words, **keys):
        document = self.project.proctor(*command.split(), *words, "--json", **keys).json
        self.by_schema[schema_name(command)].append(document)
        return document

    def check(self):
        for name, documents in self.by_schema.items():
            schema = schemas.closed(schemas.load(f"output/{name}"))
            for document in documents:
                assert schemas.violations(schema, document) == [], name
            assert schemas.described_keys(schema) - schemas.keys_in(documents) == set(), name


def schema_name(command):
    return SCHEMA_OF_COMMAND.get(command, command.replace(" ", "-"))


@pytest.fixture
def printed(project):
    return Outputs(project)


def observed_runs(project):
    """A split entry has a file reused and then missed, beside a test that cannot be observed. Returns both runs."""
    runner = {"match": "*", "kind": "pytest", "split": "file", "command": [sys.executable, "-m", "pytest"]}
    project.config(runners=[{"match": "./*", "kind": "command"}, {**runner, "dir": "seen"}])
    project.write("seen/test_kept.py", "import os\ndef test_it(): assert not os.system('test ! -e $S/broken')\n")
    project.write("seen/test_reached.py", "import edited\ndef test_it(): pass\n")
    project.write("seen/edited.py", "")
    project.script("unseen", """[ ! -e "$(printf '\\377')" ]""")
    project.stage("CPU-Seen", "*", "./unseen", inputs={"observe": True})
    project.commit()
    project.run("--stage-list", "CPU-Seen")
    project.write("seen/edited.py", "NEW = 1\n")
    reusing = project.run("--stage-list", "CPU-Seen", "--reuse-test").json
    project.write("unseen", (project.root / "unseen").read_text() + "\n")
    (project.scratch / "broken").touch()
    return [reusing, project.run("--stage-list", "CPU-Seen", code=1).json]


def floor_with_baseline(project, printed):
    """A test reports a metric in the three passes on main that a baseline takes."""
    project.config(floors=[{"test": "./speed", "metric": "copy", "gpu": "*", "min": 1, "regression_percent": 10}])
    project.script("speed", "echo proctor-metric: copy 100 GB/s")
    project.stage("H100-Speed", "./speed")
    for _ in range(3):
        project.commit()
        project.run("--stage-list", "H100-Speed")
    [floor] = printed("why", "./speed")["tests"][0]["floors"]
    assert [baseline["baseline"] for baseline in floor["baselines"]] == [100]


def test_plan_and_catalog_output_matches_its_schemas(project, printed):
    project.gpus(H100)
    project.stage("CPU-Build", run=["make"])
    project.stage("AnyGPU-PyTorch", "a", "b", "c", gpu="*", shards=2, needs=["CPU-Build"])
    project.stage("CPU-Off", "a", disabled="no reason to")
    project.write("stages/b200.yml", "stages: [{name: B200-X, list: conditional}]")
    blocks = "[{condition: {terms: {stage: post_merge}}, tests: [a]}, {condition: {}, tests: [d]}]"
    project.write("test_lists/conditional.yml", f"version: 0.0.1\nconditional: {blocks}")
    launch = "{mode: mpi, nodes: 2, world_size: 4, tasks_per_node: 2, gpus_per_node: 2}"
    project.write("test_lists/qa.yml", f"tests: [{{case: e, launch: {launch}}}]")
    project.write("test_lists/durations.json", '{"a": 1.5}')
    project.write(WAIVES, "a XFAIL (bug 1)\nfull:sm90/b SKIP (bug 2)\ngone SKIP\n")
    project.config(resources=[{"test": "c", "gpu_memory_gib": 1}])
    printed("plan")
    printed("plan", "--here")
    printed.by_schema["github-matrix"].append(project.proctor("plan", "--format", "github-matrix").json)
    printed("list")
    printed("stages")
    printed("facts")
    printed("facts", "--inventory", project.inventory(1, "Unheard Of"))
    printed("why", "*")
    printed("check", code=1)
    printed("plan", "--reuse-test")
    project.stage("CPU-Proven", "true")
    project.commit()
    project.run("--stage-list", "CPU-Proven")
    printed("plan", "--reuse-test")
    printed("why", "true")
    project.write("new.txt", "")
    project.stage("CPU-Proven", "true", env={"NEW": "1"})
    printed("why", "true")
    floor_with_baseline(project, printed)
    observed_runs(project)
    printed("plan", "--reuse-test")
    printed("why", "*")
    printed("affected", "seen/test_kept.py")
    project.config(clusters=[{"name": "lab", "kind": "local", "gpu_types": ["CPU"]}])
    printed("plan", "--executor", "fleet")
    printed.check()


def flaky_case(project, printed):
    project.write("test_once.py", """
        import os
        def test_steady(): pass
        def test_once():
            marker = os.environ["S"] + "/tried"
            assert os.path.exists(marker) or open(marker, "w").close()
    """)
    project.stage("CPU-Once", "test_once.py", retry={"times": 1})
    project.commit()
    printed("run", "--stage-list", "CPU-Once")
    printed("flaky")


def overlapping_runs(project, printed):
    """A test fails on main while the run of the commit that broke it is still going."""
    project.script("held", """
        while test -e "$PWD.hold"; do touch "$S/began"; sleep 0.02; done
        test ! -e bug""")
    project.stage("CPU-Held", "./held")
    words = ["--stage-list", "CPU-Held"]
    project.commit()
    project.run(*words)
    project.write("bug", "")
    project.commit()
    earlier = project.scratch / "earlier"
    project.git("worktree", "add", "--detach", earlier)
    hold = project.write(project.scratch / "earlier.hold", "")
    slow = project.start("run", *words, cwd=earlier, PROCTOR_STATE=str(project.root / ".proctor"))
    wait_until((project.scratch / "began").exists)
    project.commit()
    printed("run", *words, code=1)
    hold.unlink()
    assert project.finish(slow).code == 1
    (project.root / "bug").unlink()


def analysed_runs(project, printed):
    """Two tests fail on main and are fixed there. On a branch without the fix they fail, pass and fail again."""
    project.script("toggle", '[ -e "$S/fine" ] || { echo "error: no"; exit 1; }')
    project.stage("CPU-Toggle", "./toggle a", "./toggle b")
    pass_marker = project.scratch / "fine"
    project.commit()
    project.git("branch", "change")
    printed("run", "--test", "./toggle*", code=1)
    project.commit()
    pass_marker.touch()
    printed("run", "--test", "./toggle*")
    project.git("checkout", "change")
    project.write("more", "")
    project.commit()
    for fine in (False, True, False):
        pass_marker.touch() if fine else pass_marker.unlink()
        printed("run", "--test", "./toggle*", code=0 if fine else 1)
    project.stage("CPU-Toggle", "./toggle a")
    printed("flaky")
    project.stage("CPU-Toggle", "./toggle a", disabled="done")


def joined_job(project, printed):
    """A split entry gains a failing case, in a stage that needs a step. A missing test fails beside it."""
    runner = {"match": "*", "kind": "pytest", "split": "case", "command": [sys.executable, "-m", "pytest"]}
    project.config(runners=[runner])
    project.stage("CPU-Step", run=["true"])
    project.stage("CPU-Split", "test_split.py", "test_gone.py", needs=["CPU-Step"])
    for value in (0, 1):
        project.write("test_split.py", f"def test_a(): assert False\ndef test_b(): assert not {value}\n")
        document = printed("run", "--stage-list", "CPU-Split", code=1)
    document["tested"] = {"base": "1" * 40, "tree": "2" * 40}  # as in a run of the server
    printed("show", project.write(project.scratch / "job.json", json.dumps(document)), code=1)


def packed_run(project, printed):
    """Tests share two GPUs, one of which fails them all. `show` then gets what only a real GPU reports."""
    project.script("packed", """
        test $CUDA_VISIBLE_DEVICES = 1 && { echo >>$S/failed; exit 1; }
        until test "$(cat $S/failed | wc -l)" -ge 3; do sleep 0.01; done""")
    project.config(resources=[{"test": "./packed*", "gpu_memory_gib": 20}])
    project.stage("H100-Packed", *(f"./packed {n}" for n in range(6)))
    inventory = project.write(project.scratch / "two.yml", "gpus: [{name: H100, count: 2, memory_mib: 81559}]")
    document = printed("run", "--stage-list", "H100-Packed", "--inventory", inventory)
    document["retired_gpus"][0].update(uuid="GPU-1", place="job 1 on n1")
    for test in document["stages"][0]["tests"]:
        for attempt in test["attempts"]:
            attempt.update(peak_memory_mib=500, gpus_used=1, duration_s=60)
    printed("show", project.write(project.scratch / "packed.json", json.dumps(document)))


def shortened_result(project, receiver):
    """Each test's name is twice in its result, and once more in the list of those with the same error."""
    project.stage("CPU-Large", *[f"./large {n} {'x' * 100_000}" for n in range(90)])
    project.script("large", "echo error: no; exit 1")
    project.proctor("run", "--stage-list", "CPU-Large", "--disable-fail-fast", "--webhook", receiver.url, code=1)
    body = receiver.requests[-1].body
    assert (body["event"], body["totals"]["failed"]) == ("run.finished", 90) and "too large" in body["shortened"]
    return body


def test_run_and_webhook_output_matches_its_schemas(project, printed, receiver):
    pytest_runner = {"match": "*.py", "kind": "pytest", "command": [sys.executable, "-m", "pytest"]}
    project.config(runners=[pytest_runner, {"match": "*gtest*", "kind": "gtest", "dir": str(BUILD)}])
    project.gpus(H100)
    project.write("test_cases.py", "def test_a(record_property): record_property('n', 1)\ndef test_b(): assert False\n")
    project.script("fails", "echo proctor-metric: copy 1.5 GB/s; echo proctor-metric: bare 2; echo error: no; exit 1")
    project.script("leaks", "touch $PROCTOR_OUTPUT/kept; sleep 600 &")
    project.stage("H100-X", "true", "./fails", "./leaks", "echo waived", "test_cases.py")
    project.stage("CPU-Binary", "tests/gtest_sample XFAIL")
    project.stage("B200-X", "true")
    project.stage("CPU-Off", "true", disabled="no reason to")
    project.write(WAIVES, "echo waived SKIP (bug 1)\ntest_cases.py::test_b XFAIL\n")
    printed("run", "--here", "--reuse-test", "--webhook", receiver.url, code=1)
    assert set(receiver.events) == {"run.started", "stage.finished", "run.finished"}
    printed.by_schema["run"] += [request.body for request in receiver.requests]
    project.commit()
    printed("run", "--test", "./fails", "--repeat", 2, code=1)
    for _ in range(2):
        printed("run", "--here", "--test", "true", "--reuse-test")
    flaky_case(project, printed)
    overlapping_runs(project, printed)
    analysed_runs(project, printed)
    project.script(project.scratch / "bin/nvidia-smi", "echo no driver; exit 9")
    printed("run", code=3)
    joined_job(project, printed)
    packed_run(project, printed)
    printed("show", 1)
    printed("runs")
    printed("history", "*")
    printed.by_schema["run"] += observed_runs(project)
    printed.by_schema["run"].append(shortened_result(project, receiver))
    printed.check()


def test_waive_output_matches_its_schemas(project, printed):
    project.stage("CPU-X", "true", "false", "echo c")
    project.write(WAIVES, "true SKIP (1) # owner=@ana expires=2020-01-01\nfalse SKIP (2)\n")
    project.commit()
    project.write(WAIVES, "true SKIP (1) # owner=@ana expires=2020-01-01\n")
    project.commit()
    printed("waive add", "false", "--reason", "2")
    printed("waive add", "echo c", "--reason", "3", "--on", "CPU", "--xfail")
    printed("waive edit", "echo c", "--unstable", "--dry-run")
    printed("waive list")
    printed("waive diff", "--base", "main")
    printed("waive audit", code=1)
    printed("waive verify", "--repeat", 1, code=1)
    project.write(WAIVES, "true SKIP (1)\nfull:CPU/true SKIP (2)\n")
    printed("waive remove", "true", "--unscoped", "--dry-run")
    printed("waive remove", "true")
    printed("waive diff")
    sides = [project.write(project.scratch / f"{n}.txt", f"a SKIP ({n})\n") for n in range(3)]
    printed("waive merge", *sides, code=1)
    printed.check()


def test_init_and_import_output_matches_its_schema(project, printed):
    printed("init", project.scratch / "new")
    lists = "tests/integration/test_lists"
    project.write(f"{lists}/test-db/l0.yml", "version: 0.0.1\nl0: [{condition: {}, tests: [t.py::a]}]")
    project.write(f"{lists}/waives.txt", "")
    project.write("jenkins/L0_Test.groovy", 'x86TestConfigs = ["A10-X-1": ["a10", "l0", 1, 1], "A10-Y-1": pick()]')
    printed("import", ".", "--force")
    project.write("jenkins/L0_Test.groovy", 'x86TestConfigs = ["A30-X-1": ["a30", "l0", 1, 1]]')
    printed("import", ".", "--check", code=1)
    printed.check()


def test_every_command_with_json_has_a_schema(project):
    sections = project.proctor("manual").out.replace("\\&", "").replace("\\-", "-").split(".SS proctor ")[1:]
    commands = [re.match(r"[a-z]+( [a-z]+)?", section)[0] for section in sections if "--json" in section]
    published = {path.name.removesuffix(".schema.json") for path in (schemas.FOLDER / "output").iterdir()}
    assert published == {*map(schema_name, commands), "github-matrix"}


def test_the_published_schemas_allow_added_keys_and_these_tests_do_not(project):
    for path in (schemas.FOLDER / "output").iterdir():
        assert '"additionalProperties": false' not in path.read_text(), path
    project.stage("CPU-X", "true")
    run = project.run().json
    attempt = run["stages"][0]["tests"][0]["attempts"][0]
    attempt["added"] = 1
    assert not schemas.violations(schemas.load("output/run"), run)
    assert schemas.violations(schemas.closed(schemas.load("output/run")), run)
    attempt["outcome"] = "fine"
    assert schemas.violations(schemas.load("output/run"), run)


def test_the_schema_names_every_outcome_and_verdict():
    source = (schemas.ROOT / "src/record/outcome.cpp").read_text()
    for name in ["outcome", "verdict"]:
        names = re.findall(r'"(\w+)"', re.search(rf"k_{name}s\{{([^}}]*)", source)[1])
        assert schemas.load("output/run")["definitions"][name]["enum"] == names
