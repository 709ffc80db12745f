from harness import BUILD


def test_neither_a_name_nor_a_message_counts_as_the_totals_of_catch2(project):
    project.config(runners=[{"match": "*", "kind": "catch2", "dir": str(BUILD)}])
    names = ["warns of totals", "All tests passed (so far)", "warns and passes"]
    project.stage("CPU-X", *(f"tests/catch2_sample::{name}" for name in names))
    assert list(project.run(code=1).outcomes.values()) == ["failed", "failed", "passed"]
