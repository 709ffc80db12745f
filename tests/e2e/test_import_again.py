"""Importing again, `import --check`, and the warnings about what an import leaves out."""

import json

import pytest

LISTS = "tests/integration/test_lists"
PIPELINE = "jenkins/L0_Test.groovy"
A10 = '"A10-PyTorch-1": ["a10", "l0", 1, 1]'
A10_IN_TWO = '"A10-PyTorch-1": ["a10", "l0", 1, 2], "A10-PyTorch-2": ["a10", "l0", 2, 2]'
A30 = '"A30-CPP-1": ["a30", "l0", 1, 1]'


def pipeline(project, *rows, more=""):
    project.write(PIPELINE, "x86TestConfigs = [\n" + ",\n".join(rows) + "\n]\n" + more)


def text(project, name):
    return (project.root / name).read_text()


def edit(project, name, old, new):
    assert old in text(project, name)
    project.write(name, text(project, name).replace(old, new).encode())


def files(project):
    return {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}


def differences(project):
    before = files(project)
    result = project.finish(project.start("import", ".", "--check", "--json"))
    found = [difference["message"] for difference in result.json["differences"]]
    assert result.code == (1 if found else 0) and files(project) == before
    return found


@pytest.fixture
def checkout(project):
    (project.root / "proctor.yml").unlink()
    project.write(f"{LISTS}/test-db/l0.yml", "version: 0.0.1\nl0: [{condition: {}, tests: [t.py::a, t.py::b]}]\n")
    pipeline(project, A10, A30)
    return project


@pytest.fixture
def imported(checkout):
    checkout.proctor("import", ".")
    return checkout


def test_the_check_names_each_change_of_the_pipeline_until_it_is_imported(imported):
    pipeline(imported, A10_IN_TWO, '"L40S-CPP-1": ["l40s", "l0", 1, 1]')
    assert sorted(differences(imported)) == [
        "the stage A10-PyTorch: shards is 2 in the pipeline, and 1 in the project",
        "the stage A30-CPP is only in the project",
        "the stage L40S-CPP is only in the pipeline",
    ]
    assert "stages/a10.yml:4: the stage A10-PyTorch" in imported.proctor("import", ".", "--check", code=1).out
    imported.proctor("import", ".")
    assert differences(imported) == [] and "Nothing to update" in imported.proctor("import", ".").out
    updated = files(imported)
    (imported.root / "proctor-import.lock").unlink()
    imported.proctor("import", ".", "--force")
    assert files(imported) == updated


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_importing_again_keeps_the_teams_keys_stages_and_comments(imported, flags):
    own = """\
        # Ours.
        version: 1
        stages:
          - name: A10-PyTorch  # slow
            list: l0
            # Keep in step with Jenkins.
            shards: {}
            arch: x86_64
            facts: {{cpu: x86_64}}
            env: {{MODELS: "/models #1"}}

          - {{name: CPU-Build, run: [make]}}
    """
    imported.write("stages/ours/all.yml", own.format(1))
    (imported.root / "stages/a10.yml").unlink()
    edit(imported, "proctor.yml", "python3", "/opt/python")
    edit(imported, "proctor.yml", "runners:", "retry: {times: 2}  # flaky\nrunners:")
    settings = text(imported, "proctor.yml")
    assert differences(imported) == []
    pipeline(imported, A10_IN_TWO, A30)
    imported.proctor("import", ".", *flags)
    assert text(imported, "stages/ours/all.yml") == imported.write(imported.scratch / "own", own.format(2)).read_text()
    assert text(imported, "proctor.yml") == settings and not (imported.root / "stages/a10.yml").exists()


def test_an_edit_of_what_a_stage_runs_stays_a_difference_until_it_is_forced_back(imported):
    edit(imported, "stages/a10.yml", "shards: 1", "shards: 3, timeout_s: 9")
    (imported.root / "stages/a30.yml").unlink()
    assert "your edit is kept" in imported.proctor("import", ".").err
    assert len(differences(imported)) == 2
    imported.proctor("import", ".", "--force")
    assert differences(imported) == [] and "shards: 1, timeout_s: 9" in text(imported, "stages/a10.yml")


def test_an_edited_stage_that_the_pipeline_drops_is_kept_and_reported(imported):
    edit(imported, "stages/a30.yml", "shards: 1", "shards: 1, timeout_s: 9")
    pipeline(imported, A10)
    imported.proctor("import", ".")
    assert differences(imported) == ["the stage A30-CPP is only in the project"]


def test_a_new_runner_goes_before_those_that_would_hide_it(imported):
    pipeline(imported, A10, A30, more='x86SlurmTestConfigs = ["A10-Ray-1": ["a10", "l0", 1, 1, 2, 2]]')
    imported.proctor("import", ".")
    settings = text(imported, "proctor.yml")
    assert settings.rindex("stages: [A10-Ray]") < settings.index("_Nodes")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_the_way_in_which_it_was_saved(imported, encoding):
    before = text(imported, "stages/a10.yml").replace("\n", "\r\n")
    path = imported.write("stages/a10.yml", before.encode(encoding))
    pipeline(imported, A10_IN_TWO, A30)
    imported.proctor("import", ".")
    assert path.read_bytes() == before.replace("shards: 1", "shards: 2").encode(encoding)


def test_a_file_in_another_style_is_written_anew_with_its_values_and_comments(imported):
    stage = {"name": "A10-PyTorch", "list": "l0", "shards": 1, "arch": "x86_64", "timeout_s": 9}
    imported.write("stages/a10.yml", "# Ours.\n" + json.dumps({"version": 1, "stages": [stage]}, indent=1) + "\n")
    pipeline(imported, A10_IN_TWO, A30)
    imported.proctor("import", ".")
    assert text(imported, "stages/a10.yml") == (
        "# Ours.\nversion: 1\nstages:\n  - {name: A10-PyTorch, list: l0, shards: 2, arch: x86_64, timeout_s: 9}\n")


@pytest.mark.parametrize("name", ["stages/a10.yml", "proctor.yml", "proctor-import.lock"])
def test_nothing_is_written_while_a_file_is_broken(imported, name):
    imported.write(name, "stages: [")
    pipeline(imported, A10_IN_TWO)
    before = files(imported)
    assert name in imported.proctor("import", ".", "--force", code=2).err and files(imported) == before


def test_a_stage_that_cannot_be_imported_is_a_difference_once(imported):
    pipeline(imported, A10, A30, '"A30-Triton-1": ["a30", pick(), 1, 1]')
    assert ["A30-Triton-1" in message for message in differences(imported)] == [True]
    imported.proctor("import", ".")
    edit(imported, PIPELINE, "x86TestConfigs", "// The lines move.\nx86TestConfigs")
    assert differences(imported) == []


def test_the_maintenance_list_disables_stages_for_as_long_as_it_names_them(imported):
    imported.write("jenkins/config/maintenance_stages.txt", "# Off.\nReason: new racks, till May\nA30-*\n")
    imported.proctor("import", ".")
    assert 'disabled: "under maintenance: new racks, till May"' in text(imported, "stages/a30.yml")
    imported.write("jenkins/config/maintenance_stages.txt", "Reason: one node\nA10-PyTorch-2\n")
    pipeline(imported, A10_IN_TWO, A30)
    assert "maintenance_stages.txt:2: warning: not imported: only some shards" in imported.proctor("import", ".").err
    assert "disabled" not in text(imported, "stages/a30.yml") + text(imported, "stages/a10.yml")


def test_each_loss_is_a_warning_with_its_line(checkout):
    checkout.write(PIPELINE, """\
        x86TestConfigs = ["A10-PyTorch-Perf-1": ["a10", "l0", 1, 1]]
        x86SanityCheckConfigs = ["PY312": [IMAGE, "A10"]]
        multiNodesSBSAConfigs = ["GB200-8_GPUs-2_Nodes-Disagg-PerfSanity-1": ["g", "l0", 1, 1, 8, 2]]
        def getPytestBaseCommandLine(stage) {
            words = ["LLM_ROOT=${src}", "NCCL_DEBUG=INFO", "pytest", "--timeout=${limit}",
                     "--run-fast"]
        }
    """)
    checkout.write(f"{LISTS}/test-db/l0_sanity_check.txt", "t.py::a\n")
    checkout.write("jenkins/config/rerun_policy.yml", "# Policy: ours\ndefault: {}\n")
    warnings = checkout.proctor("import", ".", "--json").json["warnings"]
    found = {(warning["file"], warning["line"]): warning["message"] for warning in warnings}
    expected = {(PIPELINE, 1): "baseline", (PIPELINE, 2): "wheel", (PIPELINE, 3): "is disabled",
                (PIPELINE, 5): "variables NCCL_DEBUG;", (PIPELINE, 6): "--run-fast",
                ("jenkins/config/rerun_policy.yml", 2): "retry"}
    assert found.keys() == expected.keys() and all(expected[place] in found[place] for place in found)


@pytest.mark.parametrize("scope, code", [("H20", 0), ("RTXPro6000D", 0), ("H2O", 1)])
def test_check_accepts_what_is_normal_in_the_checkout_but_no_mistyped_scope(checkout, scope, code):
    checkout.write(f"{LISTS}/test-db/l0_retired.yml", "version: 0.0.1\nl0_retired: [{condition: {}, tests: [t.py::c]}]")
    checkout.write(f"{LISTS}/waives.txt", f"full:{scope}/t.py::a SKIP (https://bugs.example/1)\n")
    assert "hides 1 finding of the rule unselected-block" in checkout.proctor("import", ".").err
    checkout.proctor("check", "--strict", code=code)
