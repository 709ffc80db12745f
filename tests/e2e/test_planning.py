import json

import pytest

LIST = """\
version: 0.0.1
l0:
- condition:
    ranges: {system_gpu_count: {gte: 1, lte: 1}}
    wildcards: {gpu: ['*h100*']}
  tests:
  - t.py::a[\u00e9] TIMEOUT (90)  # a note
  - t.py::b\tISOLATION
  - t.py::a[\u00e9] TIMEOUT (90)
- condition: {terms: {stage: post_merge}}
  tests: [t.py::c]
"""
FILES = {
    "proctor.yml": "version: 1\nretry:\n  times: 1\n",
    "test_lists/l0.yml": LIST,
    "test_lists/qa/plain.txt": "# heading\nt.py::d TIMEOUT (1)\n",
    "test_lists/durations.json": '{\n"t.py::b": 30\n}\n',
    "waives/waives.txt": "# heading\nfull:H100/t.py::b SKIP (bug 7)\n",
    "stages/all.yml": "stages:\n- name: H100-PyTorch\n  list: l0\n  shards: 2\n- name: CPU-QA\n  list: plain\n",
}


@pytest.fixture
def sample(project):
    for name, text in FILES.items():
        project.write(name, text)
    return project


def names(result):
    return [stage["name"] for stage in result.json["stages"]]


def test_plan_json_has_the_documented_shape(sample):
    plan = sample.proctor("plan", "--json")
    assert (plan.json["schema"], plan.json["full"]) == (1, True)
    assert names(plan) == ["H100-PyTorch-1", "H100-PyTorch-2", "CPU-QA"]
    assert [plan.json["stages"][0][key] for key in ("gpu", "gpus", "nodes")] == ["H100", 1, 1]
    assert {name: test["timeout_s"] for name, test in plan.tests.items()} == {
        "t.py::a[\u00e9]": 5400, "t.py::b": 3600, "t.py::d": 60}
    assert plan.tests["t.py::b"]["waiver"] == {
        "marker": "SKIP", "reason": "bug 7", "file": "waives/waives.txt", "line": 2}
    assert plan.tests["t.py::d"]["waiver"] is None
    assert not (sample.root / ".proctor").exists()


def test_plan_prints_a_table_and_a_summary(sample):
    sample.write("test_lists/durations.json", '{"t.py::a[\u00e9]": 90, "t.py::b": 30}')
    assert sample.proctor("plan", "--stage-list", "H100-PyTorch").out == (
        "Stage           Hardware  Tests  Waived  Time    Why\n"
        "H100-PyTorch-1  1 x H100  1      0       1m 30s  --stage-list H100-PyTorch\n"
        "H100-PyTorch-2  1 x H100  1      1       0s      --stage-list H100-PyTorch\n"
        "\n"
        "2 stages, 2 tests, 1 waived. Estimated GPU time: 1m 30s.\n"
        "This is a partial run (--stage-list).\n")


@pytest.mark.parametrize("saved", [
    lambda text: b"\xef\xbb\xbf" + text.encode(),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.encode("utf-16-be"),
    lambda text: text.encode("cp1252"),
    lambda text: text.rstrip("\n").encode(),
    lambda text: text.replace("\n", " \t\n").encode(),
    lambda text: text.replace(" SKIP", "\tSKIP").replace(" TIMEOUT", "\tTIMEOUT").encode(),
], ids=["bom", "crlf", "utf16", "utf16be", "cp1252", "no-newline", "blanks", "tab"])
def test_encodings_line_endings_and_white_space_do_not_change_the_plan(sample, saved):
    clean = sample.proctor("plan", "--json").out
    for name, text in FILES.items():
        sample.write(name, saved(text))
    assert sample.proctor("plan", "--json").out == clean


def test_list_prints_entries_as_written(sample):
    matched = sample.proctor("list", "--context", "l0", "--match", '{"stage": "pre_merge", "gpu": null}')
    assert matched.out == "t.py::a[\u00e9] TIMEOUT (90)\nt.py::b\tISOLATION\nt.py::a[\u00e9] TIMEOUT (90)\n"
    assert sample.proctor("list", "--context", "l0", "--match", '{"system_gpu_count": 2}').out == "t.py::c\n"
    assert "did you mean 'plain'" in sample.proctor("list", "--context", "plian", code=2).err
    assert "JSON object" in sample.proctor("list", "--match", "gpu=H100", code=2).err


def test_facts_can_be_fed_to_list(sample):
    facts = sample.proctor("facts", "--json", "--inventory", sample.inventory(1))
    assert (facts.json["gpu"], facts.json["supports_fp8"], facts.json["declared"]) == ("H100 80GB HBM3", True, True)
    assert len(sample.proctor("list", "--context", "l0", "--match", facts.out).out.splitlines()) == 4


def test_stages_and_the_root_are_found_from_anywhere(sample):
    below = sample.proctor("stages", "--json", cwd=sample.root / "test_lists/qa")
    assert [stage["test_count"] for stage in below.json["stages"]] == [1, 1, 1]
    assert sample.proctor("stages", "--json", "-C", sample.root, cwd="/").out == below.out
    assert "there is no proctor.yml" in sample.proctor("stages", cwd=sample.scratch, code=2).err


def test_a_mistyped_stage_or_gpu_name_starts_nothing(project):
    project.stage("H100-PyTorch", "touch started", shards=2)
    words = ["--inventory", project.inventory(1), "--stage-list", "H100-PyTorch-1 , H100-PyTroch-2"]
    assert project.run(*words, code=2).err == (
        "proctor: error: --stage-list: no stage matches 'H100-PyTroch-2'; did you mean 'H100-PyTorch-2'?\n")
    assert "did you mean 'H100'?" in project.run("--gpu-type", "H10", code=2).err
    assert not (project.root / "started").exists() and not (project.root / ".proctor").exists()


@pytest.mark.parametrize("words, message", [
    (["plna"], "unknown command 'plna'; did you mean 'plan'?"),
    (["plan", "--stage-lsit", "x"], "unknown option '--stage-lsit'; did you mean '--stage-list'?"),
    (["plan", "--stage-list="], "--stage-list has an empty value"),
    (["plan", "--test", ""], "--test has an empty value"),
    (["plan", "CPU-QA"], "unexpected argument 'CPU-QA'"),
    (["run", "--repeat", "10001"], "limit of 10,000"),
    (["run", "-j", "0"], "--jobs takes a whole number"),
    (["run", "--reuse-test", "--disable-reuse-test"], "contradicts"),
    (["run", "--webhook", "example.org/x"], "starts with http://"),
    (["run", "--junit", "stages"], "not a folder"),
    (["run", "--inventory", "absent.yml"], "absent.yml: error: cannot be read"),
    (["plan", "--base", "main"], "needs a git checkout"),
    (["durations"], "needs a command: update"),
    ([], "needs a command"),
])
def test_bad_usage_is_one_error_line_and_exit_2(sample, words, message):
    result = sample.proctor(*words, code=2)
    assert message in result.err and len(result.err.splitlines()) == 1 and result.out == ""


def test_mistakes_in_several_files_are_reported_together(sample):
    sample.write("waives/waives.txt", "t.py::a SKIP flaky\n<<<<<<< HEAD\n")
    sample.write("test_lists/l0.yml", LIST.replace("ranges", "rangse"))
    sample.config(stages=["stages", "stgaes"])
    places = [line.partition(": error")[0] for line in sample.proctor("plan", code=2).err.splitlines()]
    assert places == ["proctor.yml:1", "test_lists/l0.yml:4", "waives/waives.txt:2"]


def test_a_huge_file_is_refused(sample):
    with open(sample.root / "test_lists/huge.txt", "wb") as file:
        file.truncate(65 << 20)
    assert "huge.txt: error: the file is over the limit of 64 MiB" in sample.proctor("plan", code=2).err


def test_an_empty_selection_is_exit_4(sample):
    assert names(sample.proctor("plan", "--json", "--only-multi-gpu-test", code=4)) == []
    assert "can serve none" in sample.run("--here", "--gpu-type", "h*", code=4).err


def test_a_linked_folder_of_stages_is_read_once(sample):
    sample.write("elsewhere/more.yml", "stages: [{name: CPU-Linked, run: 'true'}]")
    (sample.root / "stages/linked").symlink_to("../elsewhere")
    (sample.root / "elsewhere/loop").symlink_to(".")
    assert names(sample.proctor("plan", "--json")).count("CPU-Linked") == 1


def test_the_waive_file_is_never_a_list(sample):
    (sample.root / "waives/waives.txt").rename(sample.root / "test_lists/waives.txt")
    sample.config(waives="test_lists/waives.txt")
    assert sample.proctor("plan", "--json").tests["t.py::b"]["waiver"]["file"] == "test_lists/waives.txt"
    sample.proctor("list", "--context", "waives", code=2)


def test_change_rules_follow_the_branch_and_the_working_tree(project):
    project.config(changes={"multi_gpu": ["comm/*"], "only": [{"paths": ["*.md"], "keep": ["*Docs"]}]})
    project.stage("CPU-Docs", run="true")
    project.stage("H100-X", "true")
    project.stage("H100-2_GPUs-X", "true")
    project.write("comm/ring.cpp", "ring")
    project.commit()
    project.git("checkout", "-b", "topic")
    project.write("README.md", "words")
    project.commit()
    project.git("checkout", "main")
    project.write("src/other.cpp", "the target moves on")
    project.commit()
    project.git("checkout", "topic")
    assert names(project.proctor("plan", "--json", "--base", "main")) == ["CPU-Docs"]
    project.write("untracked.cpp", "")
    assert names(project.proctor("plan", "--json", "--base", "main")) == ["CPU-Docs", "H100-X"]
    project.git("mv", "comm/ring.cpp", "ring.md")
    widest = project.proctor("plan", "--json", "--base", "main").json["stages"][-1]
    assert widest["reason"] == "comm/ring.cpp changed (multi_gpu)"
    assert "did you mean 'main'" in project.proctor("plan", "--base", "mian", code=2).err


def test_durations_update_writes_what_passed_and_keeps_the_rest(project):
    project.stage("CPU-X", "sleep 0.1", "false")
    project.write("test_lists/durations.json", '{"elsewhere": 4.5}')
    project.proctor("durations", "update", code=4)
    project.run(code=1)
    assert project.proctor("plan", "--json").tests["sleep 0.1"]["estimate_s"] >= 0.1
    project.proctor("durations", "update")
    written = json.loads((project.root / "test_lists/durations.json").read_text())
    assert set(written) == {"elsewhere", "sleep 0.1"} and written["sleep 0.1"] >= 0.1
