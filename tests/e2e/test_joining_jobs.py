"""`show FILE...`: one verdict from the JSON of jobs that each have a store of their own."""

import json
from xml.etree import ElementTree

import pytest

import schemas


def job(project, name, *arguments):
    """Runs a job, and returns the file that holds its JSON."""
    process = project.start(*arguments, "--json", PROCTOR_STATE=str(project.scratch / f"store-{name}"))
    path = project.scratch / f"{name}.json"
    path.write_text(project.finish(process).out)
    return path


def matrix_jobs(project, *flags, prefix=""):
    include = project.proctor("plan", "--format", "github-matrix", *flags).json["include"]
    return [job(project, prefix + entry["stage"], *entry["arguments"]) for entry in include]


def joined(project, *files, code=0):
    """Also checks that JUnit agrees with the verdict and the totals."""
    junit = project.scratch / "joined.xml"
    result = project.proctor("show", *files, "--json", "--junit", junit, code=code)
    root = ElementTree.parse(junit).getroot()
    assert (root.get("failures") == root.get("errors") == "0") == (code == 0)
    assert int(root.get("tests")) == result.json["totals"]["tests"]
    return result


@pytest.fixture
def nightly(project):
    project.stage("CPU-Build", run=["true"])
    project.stage("CPU-A", "echo 1", "echo 2", "echo 3", shards=2, needs=["CPU-Build"])
    project.stage("CPU-B", "echo 4")
    project.commit()
    return project


def test_the_jobs_of_a_matrix_add_up_to_the_full_run(nightly, receiver):
    files = matrix_jobs(nightly)
    whole, result = nightly.run(), joined(nightly, *files)
    assert (result.outcomes, result.verdicts) == (whole.outcomes, whole.verdicts)
    assert all(result.json[key] == whole.json[key] for key in ["totals", "full", "commit", "verdict"])
    assert [entry["run"] for entry in result.json["jobs"]] == [1, 1, 1]
    assert len({entry["uid"] for entry in result.json["jobs"]} | {result.json["uid"]}) == 4
    assert joined(nightly, *reversed(files)).json == result.json
    assert schemas.violations(schemas.closed(schemas.load("output/run")), result.json) == []

    nightly.config(webhooks=[{"url_env": "RESULTS"}])
    shown = nightly.proctor("show", *files, "--html", "all.html", "--summary", "all.md", RESULTS=receiver.url)
    assert receiver.events == ["run.finished"]
    for text in [shown.out, (nightly.root / "all.html").read_text(), (nightly.root / "all.md").read_text()]:
        assert "Run of 3 jobs passed" in text
    nightly.proctor("show", *files, cwd=nightly.scratch)


def test_a_lost_job_is_named_and_never_green(nightly):
    files = matrix_jobs(nightly)
    for lost in files:
        rest = [file for file in files if file != lost]
        result = joined(nightly, *rest, code=3)
        assert (result.json["verdict"], result.verdicts[lost.stem]) == ("incomplete", "not_run")
    again = nightly.write(nightly.scratch / "again.json", result.out)
    assert joined(nightly, again, code=3).verdicts == result.verdicts


def test_a_file_without_a_usable_result_is_never_green(nightly):
    *rest, last = matrix_jobs(nightly)
    text = last.read_text()

    def changed(**keys):
        return json.dumps({**json.loads(text), **keys})

    for content, cause in [("", "it is empty"), (text[:200], "cut off"), ("[]", "not the output"),
                           (changed(schema=2), "another version"), (changed(stages=[]), "damaged"),
                           (changed(verdict="running"), "before its run had ended"),
                           (changed(verdict="incomplete"), "says that its run is incomplete"),
                           (text.replace('"outcome":"passed"', '"outcome":"failed"'), "contradicts its tests")]:
        last.write_text(content)
        assert cause in joined(nightly, *rest, last, code=3).json["reason"]
    last.write_bytes(text.encode("utf-16"))
    joined(nightly, *rest, last)
    assert "absent.json" in joined(nightly, *rest, last, "absent.json", code=3).json["reason"]
    assert "absent.json" in nightly.proctor("show", "absent.json", code=2).err


def test_a_doubled_or_foreign_job_is_never_green(nightly):
    first, second, third = files = matrix_jobs(nightly)

    def reason(*given):
        return joined(nightly, *given, code=3).json["reason"]

    assert "is given twice" in reason(*files, first)
    assert "CPU-A-1 is in both" in reason(*files, matrix_jobs(nightly, prefix="again-")[0])
    assert "not of the same matrix" in reason(first, second, *matrix_jobs(nightly, "--test", "echo 4", prefix="few-"))
    nightly.write("test_lists/CPU-B.txt", "echo 5\n")
    assert "uncommitted changes" in reason(first, second, matrix_jobs(nightly, prefix="edited-")[2])
    nightly.commit()
    assert "is of commit" in reason(matrix_jobs(nightly, prefix="later-")[0], second, third)


def test_a_job_refuses_a_matrix_that_it_would_not_fulfil(nightly):
    arguments = nightly.proctor("plan", "--format", "github-matrix").json["include"][0]["arguments"]
    assert "not the job that the matrix planned" in nightly.proctor(*arguments, "--test", "echo 1", code=2).err
    assert "does not fit this checkout" in nightly.proctor("run", "--matrix", "0-9:1:full:ab", code=2).err


def test_a_job_cannot_pass_off_one_case_as_its_whole_entry(project):
    project.use_pytest()
    project.write("tests/test_a.py", "def test_good(): pass\ndef test_bad(): assert False")
    project.stage("CPU-A", "test_a.py")
    narrower = ["--test", "test_a.py::test_good"]
    [whole] = project.proctor("plan", "--format", "github-matrix").json["include"]
    assert "not the job that the matrix planned" in project.proctor(*whole["arguments"], *narrower, code=2).err
    assert joined(project, *matrix_jobs(project, *narrower)).json["full"] is False


def test_jobs_must_agree_on_what_they_exclude_and_ignore(nightly):
    nightly.write("waives/waives.txt", "echo 4 SKIP (bug 1)\n")
    result = joined(nightly, *matrix_jobs(nightly, "--exclude-test", "echo 1", "--ignore-waivers"))
    assert result.outcomes["echo 4"] == "passed" and "echo 1" not in result.outcomes and not result.json["full"]
    files = [job(nightly, stage, "run", "--stage-list", stage, "--exclude-test", test)
             for stage, test in [("CPU-A", "echo 1"), ("CPU-B", "echo 2")]]
    assert "has another selection" in joined(nightly, *files, code=3).json["reason"]


def test_a_matrix_refuses_arguments_for_pytest(project):
    project.use_pytest()
    project.write("tests/test_a.py", "")
    project.stage("CPU-A", "test_a.py")
    refused = project.proctor("plan", "--format", "github-matrix", "--", "-k", "fast", code=2)
    assert "append them to each job's command" in refused.err and refused.out == ""


def test_shards_that_were_started_by_hand_must_be_complete_and_agree(nightly):
    first, second = [job(nightly, name, "run", "--stage-list", name) for name in ["CPU-A-1", "CPU-A-2"]]
    assert joined(nightly, first, second).json["full"] is False
    assert joined(nightly, first, code=3).verdicts["CPU-A-2"] == "not_run"
    narrowed = job(nightly, "narrowed", "run", "--stage-list", "CPU-A-1", "--test", "echo 1")
    assert "another selection" in joined(nightly, narrowed, second, code=3).json["reason"]
    nightly.write("test_lists/durations.json", '{"echo 1": 1, "echo 2": 1, "echo 3": 9}')
    rebalanced = job(nightly, "rebalanced", "run", "--stage-list", "CPU-A-2")
    assert "divides the tests of CPU-A differently" in joined(nightly, first, rebalanced, code=3).json["reason"]


def test_failures_are_grouped_across_jobs_and_outweigh_a_lost_one(project):
    project.script("fail", "echo 'RuntimeError: no kernel image'; exit 1")
    project.stage("CPU-A", "./fail 1", "./fail 2", "true", shards=3)
    files = [file for file in matrix_jobs(project) if "fail " in file.read_text()]
    (group,) = joined(project, *files, code=1).json["error_groups"]
    assert sorted(test["id"] for test in group["tests"]) == ["./fail 1", "./fail 2"]
    shown = project.proctor("show", *files, code=1).out
    assert shown.count("no kernel image") == 1 and "run --stage-list CPU-A --test './fail" in shown


def test_a_split_entry_joins_into_one(project):
    project.use_pytest()
    config = json.loads((project.root / "proctor.yml").read_text())
    project.config(runners=[{**config["runners"][0], "split": "file"}])
    for number in range(6):
        project.write(f"tests/unit/test_{number}.py", f"def test_a(): assert {number} != 4\n")
    project.stage("CPU-A", "unit", shards=2)
    files = matrix_jobs(project)
    result = joined(project, *files, code=1)
    (stage,) = result.json["stages"]
    (entry,) = stage["tests"]
    assert (stage["name"], entry["reason"]) == ("CPU-A", "1 of 6 cases failed")
    assert sorted(case["id"] for case in entry["cases"]) == [f"unit/test_{n}.py::test_a" for n in range(6)]
    (passing,) = [file for file in files if json.loads(file.read_text())["verdict"] == "passed"]
    assert joined(project, passing, code=3).outcomes == {"unit": "not_run"}
