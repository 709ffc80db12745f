"""Failure analysis and `flaky`, from real runs in a real repository."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import BUILD, H100
from store_files import return_to_version_3

# This script fails and prints $S/NAME if that file exists, so that a test can both pass and fail on one commit.
FAILS_ON_REQUEST = 'if test -e "$S/$1"; then sleep "${2:-0}"; cat "$S/$1"; exit 1; fi'


def fail(project, **outputs):
    for old in project.scratch.glob("t_*"):
        old.unlink()
    for name, output in outputs.items():
        (project.scratch / name).write_text(output + "\n")


def set_up(project, *names):
    project.script("t", FAILS_ON_REQUEST)
    project.stage("CPU-X", *[f"./t {name}" for name in names])
    project.commit()


def branch(project, name):
    project.git("checkout", "-b", name)
    project.write("change", name)
    project.commit()


def analyses(result):
    return {name.split()[-1]: test["analysis"] for name, test in result.tests.items() if "analysis" in test}


def labels(result):
    return {name: analysis["label"] for name, analysis in analyses(result).items()}


def test_each_label_and_its_evidence_appear_in_every_report(project, receiver):
    set_up(project, "t_new", "t_old", "t_flaky", "t_other", "t_fine")
    fail(project, t_old="error at 0x7f12", t_flaky="error: race", t_other="error 1")
    assert set(labels(project.run(code=1)).values()) == {"unknown"}
    fail(project, t_old="error at 0x7f34", t_other="error 1")
    project.run(code=1)
    branch(project, "work")
    fail(project, t_new="error: mine", t_old="error at 0x7f56", t_flaky="error: race", t_other="error 2")
    result = project.run("--webhook", receiver.url, code=1)

    assert labels(result) == {"t_new": "new", "t_old": "also_on_target", "t_flaky": "flaky", "t_other": "unknown"}
    assert list(result.outcomes.values()) == ["failed"] * 4 + ["passed"]
    assert (result.json["series"], result.json["target"]) == ("work", "main")
    found = analyses(result)
    assert found["t_new"]["target"] == {
        "run": 2, "commit": project.git("rev-parse", "main"), "result": "passed", "commits_behind": 0, "streak": 2,
        "commits_unrun": 0, "waived": False, "runs": [2, 1]}
    assert found["t_flaky"]["flaky"] == {
        "rate": 0.5, "failures": 1, "attempts": 2, "commits": 1, "failed_in": [1], "passed_in": [2],
        "same_error": True, "only_this_change": False, "too_often": False, "failures_here": 1, "attempts_here": 1}
    assert project.proctor("show", "--json").json == result.json
    assert receiver.requests[-1].body["stages"] == result.json["stages"]
    shown = project.proctor("show").out
    assert "Analysis: 1 new with this change, 1 unknown, 1 known flaky, 1 also failing on the target branch" in shown
    for analysis in found.values():
        assert analysis["evidence"] and all(sentence in shown for sentence in analysis["evidence"])


def test_a_value_far_from_the_targets_is_another_error(project):
    def outputs(near, far):
        return {"t_near": f"AssertionError: accuracy {near} is below 0.80",
                "t_far": f"AssertionError: accuracy {far} is below 0.80",
                "t_key_line": f"E   assert {far} > 0.8\nAssertionError: too low",
                "t_whole_output": f"score {far}\ncheck failed",
                "t_metric": f"proctor-metric: recall {far}\nAssertionError: recall is too low"}

    set_up(project, *outputs(0, 0))
    fail(project, **outputs(0.791, 0.79))
    assert len(project.run("--disable-fail-fast", code=1).json["error_groups"]) == 1
    branch(project, "work")
    fail(project, **outputs(0.789, 0.78))
    assert set(labels(project.run("--disable-fail-fast", code=1)).values()) == {"also_on_target"}
    fail(project, **outputs(0.789, 0.02))
    result = project.run("--disable-fail-fast", code=1)
    found = analyses(result)
    assert found.pop("t_near")["label"] == "also_on_target"
    assert len(found) == 4 and not result.json.get("error_groups")
    for analysis in found.values():
        assert analysis["label"] == "unknown"
        assert analysis["target"]["result"] == analysis["previous"]["result"] == "other_error"


def test_a_known_flake_does_not_excuse_a_far_value(project):
    set_up(project, "t_a")
    fail(project, t_a="AssertionError: accuracy 0.79 is below 0.80")
    project.run(code=1)
    fail(project)
    project.run()
    branch(project, "work")
    fail(project, t_a="AssertionError: accuracy 0.02 is below 0.80")
    assert labels(project.run(code=1)) == {"t_a": "new"}


def test_the_target_is_base_or_else_the_default_branch(project):
    set_up(project, "t_a")
    project.run()
    branch(project, "release")
    fail(project, t_a="error")
    project.run(code=1)
    branch(project, "work")
    assert labels(project.run(code=1)) == {"t_a": "new"}
    assert labels(project.run("--base", project.git("rev-parse", "release"), code=1)) == {"t_a": "also_on_target"}
    project.git("update-ref", "refs/remotes/origin/release", "release")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release")
    result = project.run(code=1)
    assert (result.json["target"], labels(result)) == ("origin/release", {"t_a": "also_on_target"})


def test_a_run_with_uncommitted_changes_is_no_evidence_about_the_target(project):
    set_up(project, "t_a")
    fail(project, t_a="error")
    project.write("stray", "")
    project.run(code=1)
    branch(project, "work")
    assert labels(project.run(code=1)) == {"t_a": "unknown"}


def test_the_previous_run_is_that_of_the_same_branch(project):
    set_up(project, "t_a")
    for name, error in [("one", "error 1"), ("two", "error 2")]:
        branch(project, name)
        fail(project, t_a=error)
        assert "previous" not in analyses(project.run(code=1))["t_a"]
    project.git("checkout", "one")
    for run, result in [(1, "other_error"), (3, "same_error")]:
        previous = analyses(project.run(code=1))["t_a"]["previous"]
        assert (previous["run"], previous["result"]) == (run, result)


def test_git_is_not_needed_for_the_analysis_once_tests_run(project):
    project.script("t", "test -e change || exit 0; mv .git $S/git; echo error; exit 1")
    project.stage("CPU-X", "./t")
    project.commit()
    project.run()
    branch(project, "work")
    assert labels(project.run(code=1)) == {"./t": "new"}


def test_a_test_is_compared_only_within_its_stage_whatever_the_shard(project):
    project.script("t", 'test "${PROCTOR_STAGE#CPU-B}" = "$PROCTOR_STAGE" || { echo error; exit 1; }')
    project.stage("CPU-A", "./t")
    project.stage("CPU-B", "./t")
    project.commit()
    project.run("--disable-fail-fast", code=1)
    assert project.proctor("flaky", "--json").json["tests"] == []
    branch(project, "work")
    project.stage("CPU-B", "./t", shards=2)
    assert labels(project.run("--stage-list", "CPU-B", code=1)) == {"./t": "also_on_target"}


def test_key_lines_above_the_tail_are_shown_and_group_failures(project):
    set_up(project, "t_a", "t_b")
    noise = "\n".join(f"step {step}" for step in range(3000))
    fail(project, t_a=f"CUDA out of memory on GPU 0\n{noise}", t_b=f"CUDA out of memory on GPU 5\n{noise}")
    result = project.run(code=1)
    test = result.tests["./t t_a"]
    assert test["key_lines"] == ["CUDA out of memory on GPU 0"] and "CUDA" not in test["log_tail"]
    assert result.json["error_groups"] == [{"error": "CUDA out of memory on GPU 0", "tests": [
        {"stage": "CPU-X", "id": "./t t_a"}, {"stage": "CPU-X", "id": "./t t_b"}]}]
    assert "! CUDA out of memory on GPU 0" in result.err and "GPU 5" not in result.err
    assert "The same error in 1 more test:\n    CPU-X  ./t t_b" in result.err
    assert "! CUDA out of memory on GPU 5" in project.proctor("show", "-v").out


def test_key_lines_are_found_in_catch2_gtest_and_pytest_output(project):
    project.config(runners=[{"match": f"*{kind}*", "kind": kind, "dir": str(BUILD)} for kind in ("catch2", "gtest")])
    project.stage("CPU-X", "tests/catch2_sample::fails", "tests/gtest_sample::Small/Sized.IsOdd/1")
    catch2, gtest = (test["analysis"]["error"] for test in project.run(code=1).tests.values())
    assert "as planned" in catch2 and "GetParam() % 2" in gtest
    project.use_pytest()
    project.write("tests/test_a.py", "def test_a():\n    assert 1 + 1 == 3\n")
    project.stage("CPU-X", "test_a.py::test_a")
    assert project.run(code=1).tests["test_a.py::test_a"]["key_lines"] == [
        ">       assert 1 + 1 == 3", "E       assert (1 + 1) == 3", "test_a.py:2: AssertionError"]


def test_ctests_own_output_is_not_the_error_but_its_result_is_compared(project):
    scripts = {
        "worse": ("echo gemm mismatch; exit 1", "echo gemm mismatch; kill -SEGV $$"),
        "other": ("echo gemm mismatch; exit 1", "echo softmax gives NaN; exit 1"),
        "same": ("echo cannot open the model; exit 2",) * 2,
        "silent": ("exit 1",) * 2,
    }
    (project.root / "proctor.yml").unlink()
    head = "cmake_minimum_required(VERSION 3.22)\nproject(x NONE)\nenable_testing()\n"
    project.write("CMakeLists.txt", head + "".join(
        f"add_test(NAME {name} COMMAND sh ${{CMAKE_SOURCE_DIR}}/{name}.sh)\n" for name in scripts))
    project.write(".gitignore", "build\n")
    subprocess.run(["cmake", "-S", ".", "-B", "build", "-G", "Ninja"], cwd=project.root, check=True)
    project.config(runners=[{"match": "*", "kind": "command", "dir": "build",
                             "command": ["ctest", "--output-on-failure", "-R"]}])
    project.stage("CPU-CTest", *scripts)
    for name, (there, _) in scripts.items():
        project.write(f"{name}.sh", there)
    project.commit()
    project.run(code=1)
    for name, (_, here) in scripts.items():
        project.write(f"{name}.sh", here)
    branch(project, "work")
    result = project.run(code=1)
    assert {name: (found["target"]["result"], found["error"]) for name, found in analyses(result).items()} == {
        "worse": ("other_error", "exit 8: gemm mismatch"), "other": ("other_error", "exit 8: softmax gives NaN"),
        "same": ("same_error", "exit 8: cannot open the model"), "silent": ("unclear", "exit 8: silent (Failed)")}
    assert "worse (SEGFAULT)" in result.tests["worse"]["key_lines"] and not result.json.get("error_groups")


@pytest.mark.parametrize("change, result", [("true", "same_error"), ("echo softmax gives NaN; exit 1", "other_cases")])
def test_a_new_failure_in_a_live_ctest_suite_is_not_taken_for_the_targets(project, change, result):
    project.config(runners=[{"match": "*", "kind": "ctest"}])
    project.stage("CPU-CTest", "*")
    project.write("CTestTestfile.cmake", "add_test(new sh new.sh)\nadd_test(old sh old.sh)\n")
    project.write(".gitignore", "Testing\n")
    project.write("old.sh", "echo error: cannot open the model; exit 2")
    project.write("new.sh", "exit 0")
    project.commit()
    project.run(code=1)
    project.write("new.sh", change)
    branch(project, "work")
    assert analyses(project.run(code=1))["*"]["target"]["result"] == result


@pytest.mark.parametrize("style", ["auto", "short", "no"])
def test_pytest_failures_with_one_summary_are_told_apart(project, style):
    project.use_pytest(f"--tb={style}")
    project.write("child.py", """
        import os
        raise RuntimeError("CUDA error: illegal access") if os.path.exists("../change") else FileNotFoundError("model")
    """)
    project.write("tests/test_a.py", """
        import os, subprocess, sys
        CHANGED = os.path.exists("../change")
        def test_statement():
            a, b = CHANGED, False
            assert a
            assert b
        def test_message():
            raise AssertionError("\\nArrays differ\\n" + ("in shape" if CHANGED else "in value"))
        def test_child():
            subprocess.run([sys.executable, "../child.py"], check=True)
        def test_abort():
            print("CUDA error: illegal access" if CHANGED else "", flush=True)
            os.abort()
        def test_same():
            print("CHANGED is", CHANGED)
            assert 1 == 2
    """)
    different = [f"test_a.py::test_{name}" for name in ("statement", "message", "child", "abort")]
    project.stage("CPU-X", *different, "test_a.py::test_same")
    project.write(".gitignore", "__pycache__\n.pytest_cache\ncore*\n")
    project.commit()
    project.run(code=1)
    branch(project, "work")
    found = analyses(project.run(code=1))
    assert {name: analysis["target"]["result"] for name, analysis in found.items()} == {
        **dict.fromkeys(different, "other_error"), "test_a.py::test_same": "same_error"}
    assert found["test_a.py::test_message"]["error"] == "AssertionError: Arrays differ"
    for name in different[2:]:
        assert found[name]["error"].endswith("CUDA error: illegal access")


def test_a_whole_binary_that_fails_more_tests_names_them(project):
    project.script("t", f"""
        if test -e change; then more=:Plain.PassesNot; fi
        exec {BUILD}/tests/gtest_sample "--gtest_filter=Small/*$more"
    """)
    project.stage("CPU-X", "./t")
    project.commit()
    project.run(code=1)
    branch(project, "work")
    found = analyses(project.run(code=1))["./t"]
    assert found["label"] == "new" and found["evidence"][0].endswith("did not fail there: Plain.PassesNot.")


@pytest.mark.parametrize("marker", ["SKIP", "XFAIL", "UNSTABLE"])
def test_a_failure_whose_waiver_the_change_removed_is_labelled_new(project, marker):
    project.use_pytest()
    project.write("tests/test_a.py", "def test_bad(): assert 1 == 2\ndef test_good(): pass\n")
    project.write("tests/test_b.py", "def test_bad(): assert 1 == 2\n")
    project.write(".gitignore", "__pycache__\n.pytest_cache\n")
    project.stage("CPU-X", "test_a.py", "test_b.py")
    project.commit()
    project.run(code=1)
    project.write("waives/waives.txt", f"test_a.py::test_bad {marker} (bug 1)\ntest_b.py {marker} (bug 2)\n")
    project.commit()
    project.run()
    project.write("waives/waives.txt", "")
    branch(project, "work")
    assert [(found["label"], found["evidence"][0]) for found in analyses(project.run(code=1)).values()] == [
        ("new", "The target branch waives it, and this change does not.")] * 2


def test_the_infrastructure_label_never_comes_from_a_tests_output(project):
    project.config(gpu_release_s=0.1)
    project.gpus(H100)
    project.script("loses", "kill -9 $PPID")
    project.script("claims", "echo '[proctor] the worker was lost: NODE_FAIL'; exit 1")
    project.stage("CPU-X", "./loses", "./claims")
    project.stage("CPU-After", "true after", needs=["CPU-X"])
    project.stage("H100-X", "true refused")
    foreign = subprocess.Popen(["sleep", "600"])
    project.started.append(foreign)
    (project.scratch / f"holds.{foreign.pid}").write_text("GPU-0f")
    result = project.run("--disable-fail-fast", code=1)
    assert labels(result) == {"./loses": "infrastructure", "./claims": "unknown", "refused": "infrastructure"}
    assert result.outcomes["./loses"] == result.outcomes["true refused"] == "not_run"


def test_runs_from_before_the_analysis_still_open_and_count(project):
    set_up(project, "t_a", "t_b")
    fail(project, t_b="error")
    project.run(code=1)
    return_to_version_3(project)
    with closing(sqlite3.connect(project.root / ".proctor/store.db")) as database:
        database.executescript("""
            DROP TABLE attempts;
            CREATE TABLE results (run);
            CREATE TABLE tallies (run);
            CREATE TABLE habits (stage_group, test, estimate_s, failed_last);
            ALTER TABLE runs DROP COLUMN series;
            ALTER TABLE runs DROP COLUMN is_clean;
            ALTER TABLE runs DROP COLUMN sources_changed;
            ALTER TABLE runs DROP COLUMN is_repeated;
            ALTER TABLE runs DROP COLUMN end_order;
            DELETE FROM events WHERE body LIKE '{"failures.analysed"%';
            UPDATE events SET place = place - 1 WHERE body LIKE '{"run.finished"%';
            UPDATE events SET body = json_remove(body, '$."attempt.finished".key_lines', '$."run.started".series');
            UPDATE events SET body = json_remove(body, '$."attempt.finished".signature');
            PRAGMA user_version = 1;
        """)
    assert labels(project.proctor("show", "--json", "--html", project.scratch / "old.html")) == {}
    branch(project, "work")
    fail(project, t_a="error", t_b="error")
    for _ in range(2):
        result = project.run(code=1)
        assert labels(result) == {"t_a": "new", "t_b": "unknown"}
        assert analyses(result)["t_b"]["target"]["error"] == "exit 1: error"
        assert analyses(result)["t_a"]["target"]["runs"] == [1]


def run_in_shell(project, command):
    subprocess.run(["sh", "-c", command], cwd=project.scratch, env=project.env, check=True)


def test_flaky_ranks_by_gpu_time_and_its_commands_work_when_pasted(project):
    project.script("t", FAILS_ON_REQUEST)
    wide, narrow, cpu = "./t t_wide 0.1 \"it's $HOME [*]\"", "./t t_narrow", "./t t_cpu 0.3"
    project.stage("CPU-X", cpu, "./t t_broken", "true")
    project.stage("CPU-Step", run=["./t", "t_step"])
    project.stage("H100-8_GPUs-X", wide)
    project.stage("Any-X", narrow, gpu="*")
    project.commit()
    assert "No stored test" in project.proctor("flaky").err
    flags = ["--stage-list", "*", "--inventory", project.inventory(8), "--disable-fail-fast"]
    fail(project, t_wide="error", t_narrow="error", t_cpu="error", t_step="error", t_broken="error")
    project.run(*flags, code=1)
    fail(project, t_broken="error")
    result = project.run(*flags, code=1)

    rows = project.proctor("-C", project.root, "flaky", "--json").json["tests"]
    assert {row["id"] for row in rows} == set(result.tests) - {"./t t_broken", "true"}
    assert [row["gpu_lost_s"] for row in rows] == sorted((row["gpu_lost_s"] for row in rows), reverse=True)
    by_id = {row["id"]: row for row in rows}
    for name, gpus in [(wide, 8), (narrow, 1), (cpu, 0)]:
        assert abs(by_id[name]["gpu_lost_s"] - gpus * by_id[name]["lost_s"]) < 1e-4
        assert (by_id[name]["rate"], by_id[name]["failed_in"]) == (0.5, [1])
    assert [row["note"] for row in rows if not row["waive_commands"]] == ["a step cannot be waived"]
    assert len(project.proctor("flaky", "--json", "-n", 1).json["tests"]) == 1

    for line in project.proctor("-C", project.root, "flaky").out.splitlines():
        if line.lstrip().startswith("waive:"):
            run_in_shell(project, line.partition("waive:")[2])
    fail(project, t_wide="error", t_narrow="error", t_cpu="error")
    outcomes = project.run(*flags).outcomes
    assert [outcomes[name] for name in (wide, narrow, cpu)] == ["unstable"] * 3
    again = {row["id"]: row for row in project.proctor("flaky", "--json").json["tests"]}
    assert again[wide]["waive_commands"] == [] and again[wide]["note"].startswith("already waived at waives/")


def test_flaky_waives_only_the_case_that_flakes_and_no_test_that_is_gone(project):
    project.use_pytest(retry={"times": 1})
    project.write("tests/test_a.py", """
        import os, pathlib
        def test_steady(): pass
        def test_wobbly():
            mark = pathlib.Path(os.environ["S"], "seen")
            if not mark.exists():
                mark.touch()
                assert False
    """)
    project.stage("CPU-X", "test_a.py")
    assert project.run().outcomes == {"test_a.py": "flaky"}
    (command,) = project.proctor("-C", project.root, "flaky", "--json").json["tests"][0]["waive_commands"]
    run_in_shell(project, command)
    (project.scratch / "seen").unlink()
    assert project.run().cases("test_a.py") == {"test_steady": "passed", "test_wobbly": "unstable"}
    project.stage("CPU-X", "test_b.py")
    (row,) = project.proctor("flaky", "--json").json["tests"]
    assert (row["waive_commands"], row["note"]) == ([], "no list has it any more")


def test_flaky_names_a_case_with_a_star_in_its_name(project):
    project.use_pytest(retry={"times": 1})
    project.write("tests/test_a.py", """
        import os, pathlib, pytest
        @pytest.mark.parametrize("name", ["plain", "x*"])
        def test_p(name):
            mark = pathlib.Path(os.environ["S"], name)
            if not mark.exists():
                mark.touch()
                assert False
    """)
    project.stage("CPU-X", "test_a.py")
    project.run()
    (row,) = project.proctor("flaky", "--json").json["tests"]
    assert [command.split()[-1] for command in row["waive_commands"]] == [
        "'test_a.py::test_p[plain]'", "'test_a.py::test_p[x*]'"]
    project.proctor("waive", "add", "test_a.py::test_p[x*]", "--unstable", "--reason", "flaky")
    (project.scratch / "x*").unlink()
    assert project.run().cases("test_a.py") == {"test_p[plain]": "passed", "test_p[x*]": "unstable"}


def test_pruned_runs_are_no_evidence(project):
    set_up(project, "t_a")
    project.run()
    fail(project, t_a="error")
    assert labels(project.run(code=1)) == {"t_a": "flaky"}
    project.proctor("prune", "--keep", 1)
    assert project.proctor("flaky", "--json").json["tests"] == []
