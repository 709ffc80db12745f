"""What the inputs of a stage are, and what becomes of a step's outputs."""

import shutil
import signal
import subprocess
import time

import pytest

from harness import is_running, wait_until

HELD = "echo >> $S/waiting; while test -e $S/held; do sleep 0.02; done"


def ran(result):
    return sorted(stage["name"] for stage in result.json["stages"] if any(test["attempts"] for test in stage["tests"]))


def reusing(project, **keys):
    return project.run("--reuse-test", **keys)


def doubts(result):
    return {name: test["doubt"] for name, test in result.tests.items() if test.get("doubt")}


def run_while(project, change, **env):
    """Calls `change` while a test that runs HELD is waiting."""
    (project.scratch / "held").touch()
    (project.scratch / "waiting").unlink(missing_ok=True)
    process = project.start("run", "--json", **env)
    project.await_note("waiting")
    change()
    (project.scratch / "held").unlink()
    return project.finish(process)


@pytest.fixture
def built(project):
    project.config(inputs={"ignore": ["*.md"]})
    project.write(".gitignore", "build/\n")
    project.write("README.md", "")
    project.write("src/t.sh", "#!/bin/sh\nexit 0\n")
    project.write("tests/data", "")
    project.stage("CPU-Format", run=["true"], outputs=[])
    project.stage("CPU-Build", run=["install", "-D", "src/t.sh", "build/t"], inputs={"only": ["src"]},
                  outputs=["build"])
    project.stage("CPU-Test", "build/t", needs=["CPU-Format", "CPU-Build"], inputs={"only": ["tests/*"]})
    project.commit()
    project.run()
    return project


def test_an_edit_runs_only_the_stages_that_have_the_file_as_an_input(built):
    assert ran(reusing(built)) == []
    built.write("README.md", "new")
    assert ran(reusing(built)) == ["CPU-Format"]
    built.write("tests/data", "new")
    shutil.rmtree(built.root / "build")
    assert ran(reusing(built)) == ["CPU-Format", "CPU-Test"]
    built.write("src/t.sh", "#!/bin/sh\nexit 1\n")
    assert ran(reusing(built, code=1)) == ["CPU-Build", "CPU-Format", "CPU-Test"]


def test_a_stale_build_is_replaced_by_the_one_that_belongs_to_the_sources(built):
    built.write("src/t.sh", "#!/bin/sh\nexit 1\n")
    built.run(code=1)
    built.script("build/t", "exit 0")
    built.write("build/stale", "")
    assert ran(reusing(built, code=1)) == ["CPU-Test"]
    assert [path.name for path in (built.root / "build").iterdir()] == ["t"]


def test_a_step_runs_again_if_its_outputs_cannot_be_put_back(built):
    built.write("tests/data", "new")
    moved = built.root.with_name("moved")
    shutil.copytree(built.root, moved, symlinks=True)
    result = built.proctor("run", "--reuse-test", cwd=moved)
    assert f"CPU-Build runs again, because run 1 made its outputs in another folder, {built.root}" in result.err
    shutil.rmtree(built.root / ".proctor/step-outputs/1")
    assert ran(reusing(built)) == ["CPU-Build", "CPU-Format", "CPU-Test"]


def test_outputs_are_pruned_with_their_run(built):
    kept = built.root / ".proctor/step-outputs"
    built.write("src/t.sh", "#!/bin/sh\ntrue\n")
    built.commit()  # only a run of a commit replaces the branch's latest results
    built.run()
    built.write(kept / "1/notes.txt", "not Proctor's")
    built.proctor("prune", "--keep", "1")
    assert [path.name for path in (kept / "1").iterdir()] == ["notes.txt"]
    assert [path.read_text() for path in (kept / "shared").iterdir()] == ["#!/bin/sh\ntrue\n"]


def test_outputs_are_deleted_once_they_are_too_old_to_reuse(built):
    kept = built.root / ".proctor/step-outputs"
    (expires,) = kept.glob("1/*/expires")
    assert round((int(expires.read_text()) / 1000 - time.time()) / (24 * 3600)) == 7
    built.config(inputs={"ignore": ["*.md"]}, reuse_days=0)
    built.run()
    assert sorted(path.name for path in kept.iterdir()) == ["1", "shared"]
    expires.write_text(str(int(time.time() * 1000)))
    built.run()
    assert [path.name for path in kept.rglob("*")] == ["shared"]


def test_a_step_without_outputs_runs_whenever_a_stage_that_needs_it_does(built):
    built.stage("CPU-Build", run=["install", "-D", "src/t.sh", "build/t"], inputs={"only": ["src"]})
    built.run()
    assert ran(reusing(built)) == []
    shutil.rmtree(built.root / "build")
    built.write("tests/data", "new")
    assert ran(reusing(built)) == ["CPU-Build", "CPU-Format", "CPU-Test"]


def test_check_warns_of_inputs_and_outputs_that_cannot_do_what_they_say(built):
    assert built.proctor("check", "--json").json["findings"] == []
    built.stage("CPU-Other", run=["true"], inputs={"only": ["source/*", "src/*"]}, outputs=["build/lib", "tests"])
    findings = built.proctor("check", "--json").json["findings"]
    assert sorted((found["rule"], found["message"].partition(";")[0]) for found in findings) == [
        ("unmatched-input", "'source/*' in 'only' matches no input file, so it never makes a test run again"),
        ("unsafe-output", "git tracks 'tests/data', so it is an input, and is not kept as an output of 'CPU-Other'"),
        ("unsafe-output", "the outputs of 'CPU-Build' are never kept, because 'CPU-Other' also writes to 'build'"),
        ("unsafe-output", "the outputs of 'CPU-Other' are never kept, because 'CPU-Build' also writes to 'build/lib'"),
    ]


@pytest.fixture
def two_stages(project):
    project.write(".gitignore", "*.log\n")
    for name in "ab":
        project.script(f"{name}/t", HELD)
        project.stage(f"CPU-{name}", f"{name}/t", inputs={"only": [name]})
    project.commit()
    return project


def come_and_go(path):
    path.touch()
    path.unlink()


def test_a_file_that_comes_and_goes_costs_only_the_fingerprints_of_its_stages(two_stages):
    result = run_while(two_stages, lambda: [come_and_go(two_stages.root / name) for name in ("a/new", "b/new.log")])
    assert doubts(result) == {"a/t": "a/new appeared during the run"}
    assert ran(reusing(two_stages)) == ["CPU-a"]


def test_without_inotify_a_change_is_still_doubt(two_stages):
    source = two_stages.write(two_stages.scratch / "refuse.c", "int inotify_init1(int flags) { return -1; }")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", source.with_suffix(".so"), source], check=True)
    refusing = {"LD_PRELOAD": str(source.with_suffix(".so")), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    result = run_while(two_stages, lambda: come_and_go(two_stages.root / "a/new"), **refusing)
    assert doubts(result) == {"a/t": "a file in a/ may have appeared or gone during the run"}
    result = run_while(two_stages, lambda: two_stages.script("b/t", HELD), **refusing)
    assert doubts(result) == {"b/t": "b/t changed during the run"}


def test_a_killed_run_proves_nothing_for_an_input_that_was_put_back(project):
    project.script("flip", "echo good > data; grep -q good data; echo bad > data")
    project.write("data", "bad\n")
    project.stage("CPU-Flip", "./flip")
    project.stage("CPU-Wait", run=["sh", "-c", HELD], needs=["CPU-Flip"])
    project.commit()
    (project.scratch / "held").touch()
    process = project.start("run")
    project.await_note("waiting")
    process.send_signal(signal.SIGKILL)
    project.finish(process)
    (project.scratch / "held").unlink()
    assert "CPU-Flip" in ran(reusing(project))


def test_a_report_is_no_input(two_stages):
    words = ["run", "--reuse-test", "--junit", "a/reports/junit.xml"]
    two_stages.proctor(*words)
    assert ran(two_stages.run(*words[1:])) == []


def test_variables_count_as_the_tests_see_them(project):
    project.config(inputs={"env": ["MODELS_*"]})
    project.stage("CPU-Own", "true a", env={"MODELS_ROOT": "/own"})
    project.stage("CPU-Inherited", "true b")
    project.commit()
    project.run(MODELS_ROOT="/one")
    assert ran(reusing(project, MODELS_ROOT="/one", OTHER="x")) == []
    assert ran(reusing(project, MODELS_ROOT="/two")) == ["CPU-Inherited"]
    assert ran(reusing(project, MODELS_ROOT="/one", GTEST_FILTER="none")) == ["CPU-Inherited", "CPU-Own"]


def test_a_probe_runs_after_the_needs_and_plan_uses_its_last_output(project):
    project.stage("CPU-Install", run=["sh", "-c", "cp $S/wanted $S/installed"])
    project.stage("CPU-Test", "true", needs=["CPU-Install"], env={"NAME": "installed"},
                  inputs={"probe": ["sh", "-c", "echo >> $S/probed; cat $S/$NAME >&2"]})
    project.write(project.scratch / "wanted", "1")
    project.commit()
    project.run()
    project.write(project.scratch / "installed", "2")
    assert len(project.noted("probed")) == 2  # before the tests, and after them
    assert project.proctor("plan", "--reuse-test", "--json").tests["true"]["reused_from"] == 1
    assert len(project.noted("probed")) == 2
    project.write(project.scratch / "wanted", "2")
    assert ran(reusing(project)) == ["CPU-Install", "CPU-Test"]
    assert ran(reusing(project)) == []


def test_a_probe_whose_output_changes_during_the_run_gives_no_fingerprint(project):
    version = project.write(project.scratch / "version", "old")
    project.script("t", HELD + "; grep -q new $S/version")
    project.stage("CPU-X", "./t", inputs={"probe": ["cat", str(version)]})
    project.commit()
    result = run_while(project, lambda: version.write_text("new"))
    assert doubts(result) == {"./t": "the probe's output changed during the run"}
    version.write_text("old")
    reusing(project, code=1)


def test_a_later_step_may_change_what_a_probe_prints(project):
    version = project.write(project.scratch / "version", "old")
    project.config(inputs={"probe": ["cat", str(version)]})
    project.stage("CPU-Old", "true a")
    project.stage("CPU-Upgrade", run=["sh", "-c", "echo new > $S/version"], needs=["CPU-Old"])
    project.stage("CPU-New", "true b", needs=["CPU-Upgrade"])
    project.commit()
    assert doubts(project.run()) == {}


def test_a_stopped_run_does_not_wait_for_the_second_probe(project):
    project.script("probe", "test ! -e $S/tested || { echo > $S/waiting; exec sleep 600; }")
    project.script("t", "touch $S/tested")
    project.stage("CPU-X", "./t", inputs={"probe": ["./probe"]})
    project.commit()
    process = project.start("run", "--json")
    project.await_note("waiting")
    process.send_signal(signal.SIGTERM)
    assert doubts(project.finish(process)) == {"./t": "the run was stopped before the probe had run again"}


def test_a_probe_that_fails_or_hangs_gives_no_fingerprint(project):
    project.script("hang", "echo $$ > $S/pid; exec sleep 600")
    project.script("fail", "echo no pip; exit 3")
    project.stage("CPU-Hangs", "true a", timeout_s=1, inputs={"probe": ["./hang"]})
    project.stage("CPU-Fails", "true b", inputs={"probe": ["./fail"]})
    project.stage("CPU-Floods", "true c", inputs={"probe": ["yes"]})
    project.commit()
    assert doubts(project.run()) == {
        "true a": "the probe `./hang` did not end within 1s",
        "true b": "the probe `./fail` ended with exit 3: no pip",
        "true c": "the probe `yes` printed more than 16 MiB",
    }
    wait_until(lambda: not is_running(project.noted("pid")[0]))


@pytest.mark.parametrize("folder", ["../elsewhere", "generated"])
def test_pytest_files_that_git_does_not_see_give_no_fingerprint(project, folder):
    project.use_pytest()
    project.write("proctor.yml", (project.root / "proctor.yml").read_text().replace('"tests"', f'"{folder}"'))
    project.write(".gitignore", "generated\n")
    project.write(f"{folder}/test_a.py", "def test_a(): pass")
    project.stage("CPU-X", ".")
    project.commit()
    assert doubts(project.run()) == {".": f"'{folder}' is ignored by git, or is not in the checkout"}


@pytest.mark.parametrize("code, ignored", [
    ("# See docs/a.md and README.md.", 'NEWS.md, README.md, "docs/*"'),
    ("open('README.md')", 'NEWS.md, "docs/*"'),
    ("ROOT / 'docs'", "NEWS.md, README.md"),
    ("ROOT.rglob('*.md')", ""),
    ("doctest.testfile(name)", ""),
])
def test_init_ignores_only_the_documents_that_no_code_names(project, code, ignored):
    (project.root / "proctor.yml").unlink()
    for name in ("README.md", "NEWS.md", "docs/a.md", "data/input.md"):
        project.write(name, "")
    project.write("tool.py", code)
    project.proctor("init")
    assert f"  ignore: [{ignored}]\n" in (project.root / "proctor.yml").read_text()
