"""Secrets that tests print reach no log, report or store."""

import pytest

from harness import H100

TOKEN = "hf_inventedValue1234abcd"
OTHER = "zq_anotherValue9876wxyz"


def assert_nowhere(project, result, *values):
    texts = {"out": result.out.encode(), "err": result.err.encode()}
    for folder in (project.root / ".proctor", project.scratch / "reports"):
        texts.update({path: path.read_bytes() for path in folder.rglob("*") if path.is_file()})
    for value in values:
        for part in (value[:8], value[-8:]):
            assert [name for name, text in texts.items() if part.encode() in text] == []


def run_with_reports(project, *words, **keys):
    folder = project.scratch / "reports"
    folder.mkdir(exist_ok=True)
    return project.run("--detailed-log", "--junit", folder / "junit.xml", "--html", folder / "page.html",
                       "--summary", folder / "summary.md", *words, **keys)


def test_inherited_listed_and_stage_secrets_are_masked_even_across_reads(project):
    project.config(secrets=["LICENSE_*"])
    project.script("t", """
        printf 'error: hf_inv'; sleep 0.2; echo 'entedValue1234abcd and' $db_password $LICENSE_A $MAX_TOKENS
        sh -c 'sleep 60; :' "$HF_TOKEN" &
        printf 'last %s' "$HF_TOKEN"; exit 1""")
    project.stage("CPU-X", "./t", env={"db_password": OTHER, "MAX_TOKENS": "4096"})
    result = run_with_reports(project, code=1, HF_TOKEN=TOKEN, LICENSE_A="serial-55-66-77")
    assert result.log("./t").startswith("error: *** and *** *** 4096\nlast ***\n")
    assert "error: *** and *** *** 4096" in result.err and "last ***" in result.err
    assert result.tests["./t"]["attempts"][0]["leaks"]
    assert_nowhere(project, result, TOKEN, OTHER, "serial-55-66-77")


def test_pytests_reasons_and_collection_errors_are_masked(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
import os, pytest
TOKEN = os.environ["HF_TOKEN"]
def test_shortened(): assert TOKEN + "x" * 80 + TOKEN == "other"
def test_cut(): raise ValueError("x" * 370 + TOKEN)
def test_skipped(): pytest.skip("no access with " + TOKEN)
""")
    project.write("tests/test_b.py", "import os\nraise KeyError(os.environ['HF_TOKEN'])\n")
    project.stage("CPU-X", "test_a.py", "test_b.py")
    result = run_with_reports(project, code=1, HF_TOKEN=TOKEN)
    assert result.cases("test_a.py") == {"test_shortened": "failed", "test_cut": "failed", "test_skipped": "skipped"}
    assert_nowhere(project, result, TOKEN)


@pytest.mark.parametrize("entries", [["test_a.py"], ["test_0.py", "test_a.py"]])
def test_cases_with_secrets_in_their_ids_are_retried_and_waived(project, entries):
    project.use_pytest(retry={"times": 1})
    project.write("tests/test_0.py", "def test_first(): pass\n")
    project.write("tests/test_a.py", """
import os, pathlib, pytest
@pytest.mark.parametrize("key", [os.environ["A_KEY"], os.environ["B_KEY"]])
def test_once(key):
    notes = pathlib.Path(os.environ["S"], "ran")
    before = notes.read_text() if notes.exists() else ""
    notes.write_text(before + key[0] + "\\n")
    assert key[0] == "h" or "z" in before
@pytest.mark.parametrize("key", [os.environ["A_KEY"]])
def test_waived(key): os._exit(1)
""")
    project.write("waives/waives.txt", "test_a.py::test_waived[{A_KEY}] SKIP (bug 1)\n")
    project.stage("CPU-X", *entries)
    result = run_with_reports(project, "-j", "1", A_KEY=TOKEN, B_KEY=OTHER)
    assert result.cases("test_a.py") == {
        "test_once[{A_KEY}]": "passed", "test_once[{B_KEY}]": "flaky", "test_waived[{A_KEY}]": "waived"}
    assert project.noted("ran") == ["h", "z", "z"]
    assert_nowhere(project, result, TOKEN, OTHER)
    project.proctor("check", "--collect", A_KEY=TOKEN, B_KEY=OTHER)


def test_proctors_own_secret_is_masked_if_a_test_finds_it(project):
    (project.scratch / "found").write_text(TOKEN)
    project.script("t", 'echo "error: $(cat "$S/found") ${PROCTOR_WEBHOOK_SECRET:-unset}"; exit 1')
    project.stage("CPU-X", "./t")
    result = run_with_reports(project, code=1, PROCTOR_WEBHOOK_SECRET=TOKEN)
    assert result.log("./t") == "error: *** unset\n"
    assert_nowhere(project, result, TOKEN)


def test_masking_changes_no_metric_and_no_verdict(project):
    project.gpus(H100)
    project.config(floors=[{"test": "*", "metric": "top1_accuracy", "gpu": "H100", "min": 0.1}])
    project.script("t", 'echo "proctor-metric: $METRIC_KEY 0.$PIN_SECRET"; echo "proctor-metric: $HF_TOKEN 1"')
    project.stage("H100-X", "./t", gpu="H100", gpus=1)
    result = run_with_reports(project, METRIC_KEY="top1_accuracy", PIN_SECRET="654321", HF_TOKEN=TOKEN)
    metrics = result.tests["./t"]["attempts"][0]["metrics"]
    assert {metric["name"]: metric["value"] for metric in metrics} == {"top1_accuracy": 0.654321, "{HF_TOKEN}": 1}
    assert_nowhere(project, result, TOKEN)


def test_check_masks_collection_errors(project):
    project.use_pytest()
    project.write("tests/test_b.py", "import os\nraise KeyError(os.environ['HF_TOKEN'])\n")
    project.stage("CPU-X", "test_b.py")
    result = project.proctor("check", "--collect", code=1, HF_TOKEN=TOKEN)
    assert "***" in result.out + result.err
    assert_nowhere(project, result, TOKEN)
