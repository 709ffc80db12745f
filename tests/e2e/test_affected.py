"""What `affected`, `plan`, `why` and a run's reports say about observed inputs."""

import json
import shutil
import sys

import pytest


@pytest.fixture
def seen(project):
    project.config(inputs={"observe": True, "ignore": ["docs/*"]})
    project.write("lib/a", "1\n")
    project.write("lib/b", "1\n")
    project.write("data/one", "")
    project.script("reads", 'cat "$1" && [ ! -e "$S/broken" ]')
    project.script("seeks", "[ ! -e local/override.cfg ]")
    project.script("lists", "echo data/*")
    project.stage("CPU-Seen", "./reads lib/a", "./reads lib/b", "./seeks", "./lists")
    project.commit()
    project.run()
    return project


def affected(project, *paths, **keys):
    return {test["part"] or test["id"]: test["reason"]
            for test in project.proctor("affected", *paths, "--json", **keys).json["tests"]}


def test_affected_names_the_tests_that_read_look_for_or_list_a_path(seen):
    assert seen.proctor("affected", "lib/a").out == (
        "Affected\n  CPU-Seen  ./reads lib/a  reads lib/a\n\n"
        "4 tests: 1 affected, 0 possibly affected, 3 not affected.\n")
    assert affected(seen, "lib/") == {"./reads lib/a": "reads lib/a", "./reads lib/b": "reads lib/b"}
    assert affected(seen, "b", "../local/override.cfg", cwd=seen.root / "lib") == {
        "./reads lib/b": "reads lib/b", "./seeks": "looks for local"}
    assert affected(seen, "data/two") == affected(seen, "data/new/deep") == {"./lists": "lists data/"}
    assert affected(seen, "data/one") == affected(seen, "lib/new") == {}
    assert len(affected(seen, ".")) == 4
    (seen.root / "alias").symlink_to("lib")
    assert set(affected(seen, "alias/a")) == {"./reads lib/a"}


def test_affected_answers_after_the_change_too(seen):
    seen.write("data/two", "")
    assert affected(seen, "data/two") == {"./lists": "lists data/"}
    assert affected(seen, "data/one") == {"./lists": "another change has reached it since run 1"}
    (seen.root / "data/two").unlink()
    seen.write("local/override.cfg", "")
    assert affected(seen, "local") == {"./seeks": "looks for local"}
    shutil.rmtree(seen.root / "local")
    (seen.root / "lib/a").unlink()
    assert affected(seen, "lib/a") == {"./reads lib/a": "looks for lib/a"}
    assert affected(seen, "lib/b") == {
        "./reads lib/a": "another change has reached it since run 1", "./reads lib/b": "reads lib/b"}


def test_affected_leaves_out_no_test_that_lacks_an_observation(seen):
    seen.stage("CPU-New-Post-Merge", "./seeks new")
    seen.stage("CPU-Whole", "./seeks whole", inputs={"observe": False, "only": ["lib/*"]})
    seen.stage("CPU-Off", "./seeks off", disabled="for now")
    assert affected(seen, "lib/a") == {"./reads lib/a": "reads lib/a", "./seeks new": "has no observation yet",
                                       "./seeks whole": "is in a stage without 'observe'"}
    assert set(affected(seen, "data/one")) == {"./seeks new"} and affected(seen, "docs/page.md") == {}
    assert "Possibly affected\n  CPU-New-Post-Merge" in seen.proctor("affected", "lib/a").out


def test_affected_follows_a_source_through_the_step_that_builds_it(project):
    project.config(inputs={"observe": True})
    project.write(".gitignore", "out\n")
    project.write("src/a", "1\n")
    project.stage("CPU-Build", run=["cp", "-rT", "src", "out"], inputs={"only": ["src/*"]}, outputs=["out"])
    project.stage("CPU-Test", "cat out/a", "true", needs=["CPU-Build"])
    project.commit()
    project.run()
    assert affected(project, "src/a") == {
        "cp -rT src out": "is a step, which is never observed", "cat out/a": "reads what CPU-Build makes"}


def test_affected_and_plan_count_the_files_of_a_split_entry(project):
    runner = {"match": "*", "kind": "pytest", "split": "file", "command": [sys.executable, "-m", "pytest"]}
    project.config(inputs={"observe": True}, runners=[runner])
    for name in "ab":
        project.write(f"{name}.py", "")
        project.write(f"test_{name}.py", f"import {name}\ndef test_it(): pass\n")
    project.stage("CPU-Suite", "*")
    project.commit()
    project.run()
    assert affected(project, "a.py") == {"test_a.py": "reads a.py"}
    project.write("a.py", "# changed")
    assert ("The change reaches 1 of 2 observed tests.\n"
            "0 tests would be reused, and 1 would run, except for 1 file of a split entry."
            ) in project.proctor("plan", "--reuse-test").out
    run = project.run("--reuse-test")
    assert run.tests["*"]["reused_parts"] == 1 and "Reused: 1 file of a split entry\n" in run.err


def test_affected_refuses_what_it_cannot_answer(seen):
    assert "'/etc/passwd' is outside the checkout" in seen.proctor("affected", "/etc/passwd", code=2).err
    assert "PATH has an empty value" in seen.proctor("affected", "", code=2).err
    assert "'lib/typo' does not exist" in seen.proctor("affected", "lib/typo").err
    assert "also counts by what it says" in seen.proctor("affected", "proctor.yml").err
    assert seen.proctor("__complete", "affected", "lib/a", "").out == "files\n"


def test_plan_and_why_say_how_far_a_change_reaches(seen):
    seen.write("lib/a", "2\n")
    seen.write("lib/unread", "")
    assert "The change reaches 1 of 4 observed tests.\n3 tests would be reused, and 1 would run." in seen.proctor(
        "plan", "--reuse-test").out
    plan = seen.proctor("plan", "--reuse-test", "--json")
    assert plan.json["reach"] == {"reached": 1, "unreached": 3, "awaiting_step": 0, "unobserved": 0}
    assert plan.tests["./reads lib/a"]["reach"] == "reached"
    why = seen.proctor("why", "./reads lib/a", "--json").json["tests"][0]["reuse"][0]
    assert why["changed_files"] == [{"path": "lib/a", "change": "changed"}] and "lib/a changed" in why["reason"]


def test_every_report_shows_a_miss_with_its_test_and_commit(seen):
    seen.write("lib/b", "2\n")
    seen.commit()
    commit = seen.git("rev-parse", "HEAD")
    (seen.scratch / "broken").touch()
    html, summary, document = (seen.scratch / name for name in ("run.html", "run.md", "run.json"))
    run = seen.proctor("run", "--json", "--html", html, "--summary", summary, code=1)
    assert run.json["reuse_missed"] == 1 and run.tests["./reads lib/a"]["reuse_missed_from"] == 1
    assert f"Reuse missed a failure: ./reads lib/a in CPU-Seen fails on {commit[:7]}" in run.err
    assert f"`./reads lib/a` in `CPU-Seen` fails on `{commit[:7]}" in summary.read_text()
    assert f"in CPU-Seen fails on {commit[:7]}" in html.read_text()
    document.write_text(json.dumps(run.json))
    assert seen.proctor("show", document, "--json", code=1).json["reuse_missed"] == 1
    why = seen.proctor("why", "./reads lib/a", "--json").json["tests"][0]["reuse"][0]
    assert why["reuse_missed"] == {"run": 2, "commit": commit}
    assert "reuse missed its failure in run 2" in affected(seen, "data/one")["./reads lib/a"]
