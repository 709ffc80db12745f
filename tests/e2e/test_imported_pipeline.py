"""An imported checkout with one stage of each kind runs without an edit, and starts pytest as the pipeline does.

The checkout is a small model, with stand-ins for TensorRT-LLM's conftest.py files and for its launcher.
"""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from harness import H100, ROOT

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stages are those of an x86 machine")

DEFS = "tests/integration/defs"
LISTS = "tests/integration/test_lists"
PERF = "perf/test_perf.py::test_perf[m-bench-len:128,128]"

PIPELINE = """
    def launchTestJobs(pipeline) {
        x86TestConfigs = [
            "H100-PyTorch-1": ["h100", "l0_plain", 1, 1],
            "H100-PyTorch-Ray-1": ["h100", "l0_ray", 1, 1],
            "H100-PyTorch-Perf-1": ["h100", "l0_perf", 1, 1],
            "H100-PyTorch-Unit-1": ["h100", "l0_unit", 1, 1],
            "CPU-Generic-x86-1": ["cpu", "l0_cpu", 1, 1],
        ]
        x86SlurmTestConfigs = [
            "H100-2_GPUs-2_Nodes-PyTorch-1": ["h100", "l0_nodes", 1, 1, 2, 2],
            "H100-2_GPUs-PyTorch-Ray-1": ["h100", "l0_ray_nodes", 1, 1, 2, 2],
        ]
        SBSASlurmTestConfigs = ["H100-PyTorch-Grace-1": ["gh", "l0_arm", 1, 1, 1, 1, true]]
    }
"""

NOTE = """
    import os

    def note(*words):
        with open(os.environ["S"] + "/ran", "a") as file:
            print(*words, file=file)
"""

INTEGRATION_CONFTEST = """
    import os, pathlib, pytest

    def pytest_addoption(parser):
        for option in ("--test-list", "--output-dir", "--workspace"):
            parser.addoption(option)
        for option in ("--perf", "--run-ray", "--enable-gpu-clock-lock"):
            parser.addoption(option, action="store_true")
        parser.addoption("--perf-log-formats", action="append", default=[])

    def measure(request):
        from notes import note
        note("perf", request.config.getoption("--enable-gpu-clock-lock"))

    class Holder(pytest.Item):
        def runtest(self): pass

    @pytest.hookimpl(tryfirst=True, hookwrapper=True)
    def pytest_collection_modifyitems(session, config, items):
        lines = open(config.getoption("--test-list")).read().splitlines()
        minutes = {line.partition(" TIMEOUT")[0]: line.partition(" TIMEOUT")[2].strip(" ()") for line in lines}
        for name in minutes:
            if config.getoption("--perf") and name.startswith("perf/"):
                file, function = name.split("::")
                parent = Holder.from_parent(session, name=file, nodeid=file)
                parent.obj = None
                items.append(pytest.Function.from_parent(parent, name=function, callobj=measure))
                items[-1].path = pathlib.Path.cwd()
        print("Error: the list has", len(minutes), "filters")
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid not in minutes])
        items[:] = [item for item in items if item.nodeid in minutes]
        for item in items:
            if minutes[item.nodeid]:
                item.add_marker(pytest.mark.timeout(60 * int(minutes[item.nodeid])))
        yield
"""

INTEGRATION_TESTS = """
    import os, pathlib
    from notes import note

    def test_plain(request):
        option = request.config.getoption
        assert not option("--run-ray") and not option("--perf") and os.path.isdir(option("--workspace"))
        assert os.path.samefile(os.environ["LLM_ROOT"] + "/tests/integration/defs", ".")
        pathlib.Path(option("--output-dir"), "report.csv").write_text("kept")
        note("plain", int(request.node.get_closest_marker("timeout").args[0]))

    def test_ray(request): note("ray", request.config.getoption("--run-ray"))
    def test_nodes(): note("nodes", os.environ["LAUNCHED"])
    def test_ray_nodes(request): note("ray nodes", request.config.getoption("--run-ray"), os.environ["LAUNCHED"])
    def test_arm(): note("arm")
    def test_qa(): note("qa")
"""

UNIT_TESTS = """
    import os, pytest
    from notes import note

    def test_gpu(request):
        assert "POLLUTED" not in os.environ
        note("unit", request.config.getoption("--run-ray"), os.environ.get("LAUNCHED"))

    @pytest.mark.cpu_only
    def test_cpu(): note("unit cpu")
"""

# Rank 0 runs the command in the background, split at spaces and without the variables of MPI. The other ranks serve
# it until it ends. The exit status says nothing about the command.
LAUNCHER = """
    words="$*"
    if [ "$OMPI_COMM_WORLD_RANK" = 0 ]; then
        (unset OMPI_COMM_WORLD_RANK; LAUNCHED=leader $words; touch "$STOP") &
        wait
    else
        until [ -e "$STOP" ]; do sleep 0.05; done
    fi
"""


@pytest.fixture
def checkout(project):
    (project.root / "proctor.yml").unlink()
    project.gpus(H100)
    python = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
    project.script(project.scratch / "bin/python3", f'exec {python} "$@"')
    project.write("jenkins/L0_Test.groovy", PIPELINE)
    lists = {
        "l0_plain": ["test_e2e.py::test_plain TIMEOUT (90)"],
        "l0_ray": ["test_e2e.py::test_ray", "unittest/core/test_a.py"],
        "l0_perf": [PERF],
        "l0_unit": ["unittest/core/test_a.py", "unittest/core/test_z.py"],
        "l0_cpu": ["unittest/core/test_a.py"],
        "l0_nodes": ["test_e2e.py::test_nodes", "unittest/core/test_a.py"],
        "l0_ray_nodes": ["test_e2e.py::test_ray_nodes"],
        "l0_arm": ["test_e2e.py::test_arm"],
    }
    for name, tests in lists.items():
        write_list(project, name, *tests)
    project.write(f"{LISTS}/qa/nightly.txt", f"test_e2e.py::test_qa\n{PERF}\n")
    project.write(f"{LISTS}/waives.txt", "full:H20/test_e2e.py::test_qa SKIP (https://bugs.example/1)\n")
    project.write(f"{DEFS}/pytest.ini", '[pytest]\naddopts = --ignore-glob="*perf/test_perf.py"\nmarkers = timeout\n')
    project.write(f"{DEFS}/conftest.py", INTEGRATION_CONFTEST)
    project.write(f"{DEFS}/notes.py", NOTE)
    project.write(f"{DEFS}/perf/test_perf.py", "")
    project.write(f"{DEFS}/test_e2e.py", INTEGRATION_TESTS)
    project.write("tests/unittest/pytest.ini", "[pytest]\naddopts = --import-mode=importlib\nmarkers = cpu_only\n")
    project.write("tests/unittest/conftest.py", """
        def pytest_addoption(parser): parser.addoption("--run-ray", action="store_true")
    """)
    project.write("tests/unittest/notes.py", NOTE)
    project.write("tests/unittest/core/test_a.py", UNIT_TESTS)
    project.write("tests/unittest/core/test_z.py", 'import os\nos.environ["POLLUTED"] = "1"\ndef test_z(): pass\n')
    project.write("tensorrt_llm/llmapi/trtllm-llmapi-launch", LAUNCHER)
    return project


def write_list(project, name, *tests):
    blocks = [{"condition": {}, "tests": tests}]
    project.write(f"{LISTS}/test-db/{name}.yml", json.dumps({"version": "0.0.1", name: blocks}))


def add_cluster(project, root):
    """Two nodes are a fact about the site, which no import can know."""
    mpirun = project.script(project.scratch / "bin/mpirun", """
        export STOP="$S/stop.$$"
        for rank in 0 1; do OMPI_COMM_WORLD_RANK=$rank "$@" & done
        wait""")
    with open(root / "proctor.yml", "a") as settings:
        settings.write(f"launcher: {{nodes: 2, command: [{mpirun}]}}\n")


@pytest.mark.parametrize("beside", [False, True])
def test_every_kind_of_stage_runs_as_imported(checkout, beside):
    root = checkout.scratch / "ci" if beside else checkout.root
    checkout.proctor("-C", root, "import", checkout.root)
    checkout.proctor("check", "--strict", cwd=root)
    checkout.proctor("-C", root, "import", checkout.root, "--check")
    add_cluster(checkout, root)
    result = checkout.run("--add-multi-gpu-test", "--disable-fail-fast", cwd=root, code=3)
    assert [name for name, verdict in result.verdicts.items() if verdict != "passed"] == ["H100-PyTorch-Grace-1"]
    assert "needs the architecture aarch64" in result.tests["test_e2e.py::test_arm"]["reason"]
    assert sorted(checkout.noted("ran")) == [
        "nodes leader", "perf True", "plain 5400", "ray True", "ray nodes True leader",
        "unit False None", "unit False leader", "unit True None", "unit cpu",
    ]
    artifacts = result.tests["test_e2e.py::test_plain"]["attempts"][0]["artifacts"]
    assert [Path(path).read_text() for path in artifacts] == ["kept"]
    assert checkout.run("--list", "nightly", cwd=root).outcomes == {"test_e2e.py::test_qa": "passed", PERF: "passed"}


def test_a_failure_counts_although_the_launcher_hides_it(checkout):
    checkout.write(f"{DEFS}/test_e2e.py", "def test_nodes(): assert False")
    checkout.proctor("import", ".")
    add_cluster(checkout, checkout.root)
    result = checkout.run("--stage-list", "*2_Nodes*", code=1)
    assert result.outcomes["test_e2e.py::test_nodes"] == "failed"


@pytest.mark.parametrize("installed", [False, True])
def test_words_with_spaces_and_wildcards_pass_the_launcher_whole(checkout, installed):
    if installed:
        (checkout.root / "tensorrt_llm/llmapi/trtllm-llmapi-launch").unlink()
        checkout.script(checkout.scratch / "bin/trtllm-llmapi-launch", LAUNCHER)
    for name in ("good", "slow_1", "slow_2"):
        checkout.write(f"tests/unittest/wild/test_{name}.py", f"def test_it(): assert {name == 'good'}")
    write_list(checkout, "l0_nodes", 'unittest/core/test_a.py -k "test_gpu or test_cpu"',
               "unittest/wild --ignore-glob unittest/wild/test_slow_*")
    checkout.proctor("import", ".")
    add_cluster(checkout, checkout.root)
    result = checkout.run("--stage-list", "*2_Nodes*", "--", "-o", "junit_suite_name=it's a $(name)")
    assert list(result.outcomes.values()) == ["passed", "passed"]
    assert checkout.noted("ran") == ["unit False leader"]


def test_a_perf_case_is_generated_on_every_kind_of_stage(checkout):
    for name in ("l0_plain", "l0_ray", "l0_nodes", "l0_ray_nodes"):
        write_list(checkout, name, PERF)
    checkout.proctor("import", ".")
    add_cluster(checkout, checkout.root)
    checkout.run("--stage-list", "H100-PyTorch,*-Ray,*2_Nodes*")
    assert checkout.noted("ran") == ["perf True"] * 4


@pytest.mark.parametrize("typed, meant", [("test_ray_nodse", "test_ray_nodes"), ("test_sized", "test_sized[8]")])
def test_a_mistyped_entry_gets_the_name_that_the_conftest_has_deselected(checkout, typed, meant):
    checkout.write(f"{DEFS}/test_e2e.py", """
        import pytest
        def test_ray_nodes(): pass
        @pytest.mark.parametrize("size", [8])
        def test_sized(size): pass
    """)
    write_list(checkout, "l0_plain", f"test_e2e.py::{typed}")
    checkout.proctor("import", ".")
    out = checkout.proctor("run", "--stage-list", "H100-PyTorch", code=1).out
    assert f"did you mean 'test_e2e.py::{meant}'?" in out and "the list has" not in out


def test_the_comparison_pairs_entries_with_the_results_that_pytest_reports_in_jenkins(project):
    project.write("jenkins/conftest.py", """
        def pytest_collection_modifyitems(items):
            for item in items:
                item._nodeid = "A10-PyTorch-2/" + item._nodeid
    """)
    project.write("jenkins/sub/test_a.py", """
        import pytest
        class TestK:
            @pytest.mark.parametrize("p", ["org/m.py::1"])
            def test_same(self, p): pass
        def test_differs(): assert False
        def test_reused(): pytest.skip("Reused from previous pipeline")
        def test_lost(): pass
        @pytest.mark.xfail
        def test_mended(): pass
    """)
    project.write("jenkins/test_unittests.py", """
        import pytest
        @pytest.mark.parametrize("case", ['unittest/core -k "a"'])
        def test_unittests_v2(case): pass
    """)
    folder = project.root / "jenkins"
    subprocess.run([sys.executable, "-m", "pytest", "--junit-xml=results.xml"], cwd=folder, env=project.env)
    entries = ["sub/test_a.py::TestK::test_same[org/m.py::1]", "sub/test_a.py::test_differs",
               "sub/test_a.py::test_reused", "sub/test_a.py::test_mended XFAIL", 'unittest/core -k "a"']
    project.gpus("NVIDIA A10")
    project.config(runners=[{"match": "*", "kind": "command", "command": ["true"]}])
    project.stage("A10-PyTorch", *entries, shards=1)
    run = project.write(project.scratch / "run.json", project.run().out)
    command = [sys.executable, ROOT / "scripts/compare_jenkins.py", run, folder / "results.xml"]
    compared = subprocess.run(command, capture_output=True, text=True)
    assert (compared.returncode, compared.stdout.splitlines()) == (1, [
        "A10-PyTorch  sub.test_a.test_differs: Jenkins failed, Proctor passed",
        "A10-PyTorch  sub.test_a.test_lost: Jenkins passed, Proctor absent",
        "4 of 6 entries agree.",
    ])
