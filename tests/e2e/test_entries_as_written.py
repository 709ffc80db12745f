"""Proctor runs what the files say, or refuses them."""

import json

import pytest

from harness import H100

INSTANCES = "MIG-aaaa,MIG-bbbb"


def assert_refused(project, text):
    for command in ("run", "plan"):
        assert text in project.proctor(command, code=2).err
    checked = project.finish(project.start("check"))
    assert checked.code in (1, 2) and text in checked.err, checked


def blocks(project, *pairs, stage="H100-X", **keys):
    items = [{"condition": condition, "tests": [test]} for condition, test in pairs]
    project.write("test_lists/q.yml", json.dumps({"version": "0.0.1", "q": items}))
    project.write("stages/s.yml", json.dumps({"stages": [{"name": stage, "list": "q", **keys}]}))


def by_memory(project, limit, **keys):
    blocks(project, ({"ranges": {"gpu_memory": {"gt": limit}}}, "echo large"),
           ({"ranges": {"gpu_memory": {"lte": limit}}}, "echo small"), **keys)


@pytest.mark.parametrize("entry", ["true&&false", "true; false", "true >log", "test -n $UNSET", "A=1 true"])
def test_shell_syntax_in_an_entry_is_refused(project, entry):
    project.stage("CPU-X", entry)
    assert_refused(project, f"sh -c '{entry}'")


@pytest.mark.parametrize("command", ["true || false", ["true", "||", "false"]])
def test_shell_syntax_in_a_step_is_refused(project, command):
    project.stage("CPU-X", run=command)
    assert_refused(project, "sh -c 'true || false'")


def test_shell_syntax_in_a_setting_is_refused_but_slurm_options_are_no_command(project):
    project.stage("CPU-X", "true")
    project.config(slurm={"preflight": "true | false"})
    assert_refused(project, "sh -c 'true | false'")
    project.config(slurm={"options": "--constraint=a|b"})
    project.proctor("plan")


def test_parameters_and_test_names_are_no_shell_syntax(project):
    project.stage("CPU-X", "t.py::a[x|y->z]", "./k::a && b")
    for runners in ([], [{"match": "*.py*", "kind": "pytest"}]):
        project.config(runners=[*runners, {"match": "./k*", "kind": "catch2"}])
        assert len(project.proctor("plan", "--json").tests) == 2
    project.stage("CPU-X", "t.py::a[x] --tb=no&&./check.sh")
    assert_refused(project, "no shell reads a pytest entry")


def test_a_hash_in_an_entry_is_kept_and_comments_are_dropped(project):
    project.stage("CPU-X", "echo a#b  # note", r"echo \#1 TIMEOUT (1) #note", "echo '# c' ## note")
    result = project.run()
    assert {test: result.log(test) for test in result.tests} == {
        "echo a#b": "a#b\n", "echo #1": "#1\n", "echo '# c'": "# c\n"}


def test_a_comment_after_a_pytest_id_needs_no_space(project):
    project.stage("CPU-X", "t.py::a #5 mins", "t.py::b[x]#note", "t.py::c# note", "t.py::d[x]#y]")
    assert set(project.proctor("plan", "--json").tests) == {"t.py::a", "t.py::b[x]", "t.py::c", "t.py::d[x]#y]"}


@pytest.mark.parametrize("file, text", [
    ("test_lists/more.txt", "./k::softmax #418"),
    ("test_lists/more.yml", "- ./paint --color #fff"),
    ("test_lists/more.yml", "- t.py::a[x # y]"),
    ("stages/more.yml", "stages:\n- name: CPU-Y\n  run: ./paint --color #fff"),
    ("waives/waives.txt", "t.py::a #2 SKIP (slow)"),
])
def test_a_hash_that_may_belong_to_the_test_is_refused(project, file, text):
    project.stage("CPU-X", "true")
    project.write(file, text + "\n")
    assert_refused(project, "put a space after the '#'")


def test_a_name_with_a_hash_can_be_waived_apart_from_its_prefix(project):
    project.stage("CPU-X", "false", r"false \#418")
    project.proctor("waive", "add", "false #418", "--reason", "slow")
    assert project.run(code=1).outcomes == {"false": "failed", "false #418": "waived"}


def test_a_yaml_list_may_be_only_a_sequence(project):
    project.write("test_lists/q.yml", "# first\n- echo a # note\n- 'echo #1'\n- false SKIP (slow)\n")
    project.write("stages/s.yml", "stages: [{name: CPU-X, list: q}]")
    assert project.run().outcomes == {"echo a": "passed", "echo #1": "passed", "false": "waived"}


@pytest.mark.parametrize("config", [
    {"floors": [{"test": "*gone*", "metric": "m", "gpu": "*", "min": 1}]},
    {"floors": [{"test": "*", "metric": "m", "gpu": "*gone*", "min": 1}]},
    {"changes": {"add": [{"paths": "a/*", "stages": "*gone*"}]}},
    {"changes": {"only": [{"paths": "a/*", "keep": ["CPU-X", "*gone*"]}]}},
    {"changes": {"only": [{"paths": "a/*", "drop": "*gone*"}]}},
])
def test_a_pattern_that_matches_nothing_is_refused(project, config):
    project.stage("CPU-X", "true")
    project.config(**config)
    assert_refused(project, "matches '*gone*'")


def test_a_dead_keep_pattern_of_the_target_leaves_no_stage_out(project, bot):
    project.config(changes={"only": [{"paths": ["docs/*"], "keep": ["*Docs*"]}]})
    project.stage("CPU-Sphinx", "false")
    bot.open(lambda: project.write("docs/a.md", "text")).say("/bot run")
    assert bot.state() == "failure"


def test_check_finds_a_misspelt_fact(project):
    blocks(project, ({"terms": {"bakend": "cpp", "lab": "north"}}, "true"), facts={"lab": "north"})
    err = project.proctor("check", code=1).err
    assert "'bakend'" in err and "did you mean 'backend'" in err and "'lab'" not in err


def test_a_list_and_a_stage_know_a_gpu_by_the_same_names(project):
    project.gpus("NVIDIA GeForce RTX 5090")
    blocks(project, ({"wildcards": {"gpu": "*gb202*"}}, "echo chip"), ({"terms": {"gpu": "RTX5090"}}, "echo type"),
           ({"wildcards": {"gpu": "*h100*"}}, "false"), stage="RTX5090-X")
    assert project.run().outcomes == project.run("--list", "q").outcomes == {
        "echo chip": "passed", "echo type": "passed"}
    facts = project.proctor("facts", "--json").out
    assert project.proctor("list", "--match", facts).out == "echo chip\necho type\n"


def test_a_stage_has_its_types_memory_or_must_state_it(project):
    by_memory(project, 60000, stage="L20-X")
    assert list(project.proctor("plan", "--json").tests) == ["echo small"]
    by_memory(project, 60000, stage="H100-X")
    assert list(project.proctor("plan", "--json").tests) == ["echo large"]
    for keys in ({}, {"gpu": "*"}):
        by_memory(project, 60000, stage="A100-X", **keys)
        assert_refused(project, "facts: {gpu_memory: MIB}")
    by_memory(project, 60000, stage="A100-X", facts={"gpu_memory": 81920})
    assert list(project.proctor("plan", "--json").tests) == ["echo large"]


def test_a_list_is_refused_if_it_needs_a_fact_that_is_not_known(project):
    by_memory(project, 60000)
    project.gpus(H100, memory="[N/A]")
    assert "'gpu_memory', which is not known" in project.run("--list", "q", code=2).err
    blocks(project, ({}, "true"), ({"wildcards": {"gpu": "*h100*"}}, "false"))
    project.gpus("NVIDIA A10", H100)
    assert "'gpu', which differs" in project.run("--list", "q", code=2).err
    project.script(project.scratch / "bin/nvidia-smi", "exit 18")
    assert "'gpu', which is not known" in project.run("--list", "q", code=2).err


def test_a_mig_instance_does_not_have_its_parents_memory(project):
    project.gpus(H100)
    by_memory(project, 60000)
    for flags in ([], ["--list", "q"]):
        assert "gpu_memory" in project.run(*flags, CUDA_VISIBLE_DEVICES=INSTANCES, code=2).err


def test_mig_instances_serve_only_tests_of_one_gpu(project):
    project.gpus(H100)
    project.stage("H100-X", "printenv PROCTOR_GPUS")
    project.stage("H100-2_GPUs-X", "true")
    result = project.run("--add-multi-gpu-test", CUDA_VISIBLE_DEVICES=INSTANCES, code=3)
    assert result.outcomes == {"printenv PROCTOR_GPUS": "passed", "true": "not_run"}
    assert project.run("--list", "H100-X", CUDA_VISIBLE_DEVICES=INSTANCES).log("printenv PROCTOR_GPUS") == "1\n"


@pytest.mark.parametrize("second_line, code", [("false", 2), ("--flag", 0)])
def test_only_options_may_continue_a_step_on_a_second_line(project, second_line, code):
    project.write("stages/ci.yml", f"stages:\n- name: CPU-X\n  run:\n    echo\n    {second_line}\n")
    assert ("joins these lines" in project.proctor("run", code=code).err) == (code == 2)


def test_a_stage_on_all_gpus_does_not_drop_the_blocks_that_need_one(project):
    project.write("test_lists/l.yml", json.dumps({"version": "0.0.1", "l": [
        {"condition": {}, "tests": ["true"]},
        {"condition": {"ranges": {"system_gpu_count": {"gte": 1}}}, "tests": ["false"]}]}))
    project.write("stages/ci.yml", "stages: [{name: Suite, list: l, gpu: all}]")
    assert "facts: {system_gpu_count: VALUE}" in project.proctor("run", code=2).err
    project.write("stages/ci.yml", "stages: [{name: Suite, list: l, gpu: all, facts: {system_gpu_count: 2}}]")
    project.proctor("run", code=1)
