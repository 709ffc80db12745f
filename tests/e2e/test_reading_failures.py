"""Each distinct error is shown once, and all reports give the same counts."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

FORTY_FAILURES = """
    import pytest

    @pytest.mark.parametrize("n", range(25))
    def test_attention(n):
        raise RuntimeError("no kernel" + " image")

    @pytest.mark.parametrize("n", range(15))
    def test_sampling(n):
        raise KeyError("top" + "_p")
"""
NAMES = [f"test_a.py::test_attention[{n}]" for n in range(25)] + [f"test_a.py::test_sampling[{n}]" for n in range(15)]


@pytest.mark.parametrize("entries", [NAMES, ["test_a.py"]], ids=["entries", "cases"])
def test_forty_failures_with_two_causes_are_short_and_name_every_test(project, entries):
    project.use_pytest()
    project.write("tests/test_a.py", FORTY_FAILURES)
    project.stage("CPU-A", *entries)
    terminal = project.proctor("run", "--summary", "summary.md", code=1).out
    for text in [terminal, (project.root / "summary.md").read_text()]:
        assert len(text.splitlines()) < 120 and all(name in text for name in NAMES)
        assert text.count("E   ") == 2
        assert "The same error in 24 more tests" in text and "The same error in 14 more tests" in text
    assert project.proctor("show", "-v").out.count("E   ") == 40


@pytest.mark.parametrize("entries", [[f"test_a.py::test_model[{n}]" for n in (21, 45, 80)], ["test_a.py"]])
def test_errors_that_differ_only_in_measured_values_are_shown_once_with_each_value(project, entries):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import pytest

        @pytest.mark.parametrize("n", [21, 45, 80])
        def test_model(n):
            raise AssertionError(f"accuracy {n / 100} is below 0.9")
    """)
    project.stage("CPU-A", *entries)
    project.proctor("run", "--summary", "summary.md", code=1)
    for text in [project.proctor("show").out, (project.root / "summary.md").read_text()]:
        assert text.count("E   ") == 1 and "The same error in 2 more tests" in text
        assert all(f"accuracy {value} is below" in text for value in (0.21, 0.45, 0.8))


def test_failures_that_state_no_error_are_grouped_only_if_their_output_agrees(project):
    project.script("fail", "echo $1; exit 1")
    project.stage("CPU-A", "./fail left 1", "./fail right 2", "./fail left 3")
    shown = project.proctor("run", code=1).out
    assert (shown.count("| left"), shown.count("| right")) == (1, 1)


def test_a_lone_failed_case_shows_the_key_lines_above_the_end_of_its_output(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
        def test_fine(): pass

        def test_noisy():
            print("CUDA error: an illegal" + " memory access", *range(3000), sep="\\n")
            assert False
    """)
    project.stage("CPU-A", "test_a.py")
    assert "illegal memory access" in project.proctor("run", "--summary", "summary.md", code=1).out
    assert "illegal memory access" in (project.root / "summary.md").read_text()


def test_a_collection_error_is_shown_once_and_a_missing_test_without_a_stack(project):
    project.use_pytest()
    project.write("tests/test_bad.py", "import nothing_here\n")
    project.write("tests/test_ok.py", "def test_here(): pass\n")
    project.stage("CPU-A", *[f"test_bad.py::test_{name}" for name in "abc"], "test_ok.py::test_hear")
    run = project.proctor("run", code=1)
    assert run.out.count("ImportError while importing") == run.out.count("Traceback") == 1
    assert run.err.count("No module named") == 1
    assert "no such test; did you mean 'test_ok.py::test_here'?" in run.out


def test_all_reports_give_the_same_counts(project):
    project.use_pytest(retry={"times": 1})
    project.write("tests/test_a.py", """
        import os, pathlib, pytest

        @pytest.mark.parametrize("n", range(3))
        def test_fine(n): pass
        def test_broken(): assert False
        def test_waived(): assert False
        def test_skipped(): pytest.skip()

        def test_flaky():
            mark = pathlib.Path(os.environ["S"], "mark")
            seen = mark.exists()
            mark.touch()
            assert seen
    """)
    project.write("waives/waives.txt", "test_a.py::test_waived SKIP (bug 1)\ntest_b.py SKIP (bug 2)\n")
    project.stage("CPU-Build", run=["true"])
    project.stage("CPU-A", "test_a.py", "test_b.py", needs=["CPU-Build"])
    project.stage("CPU-Later", "test_a.py::test_broken", needs=["CPU-A"])
    run = project.run("--junit", "out.xml", "--html", "out.html", "--summary", "out.md", code=1)
    expected = {"passed": 4, "failed": 1, "waived": 2, "skipped": 1, "flaky": 1, "not_run": 1}

    def counts(pattern, text):
        return {name.replace(" ", "_"): int(count) for count, name in re.findall(pattern, text)}

    assert {name: count for name, count in run.json["totals"].items() if count} == {"tests": 10, **expected}
    assert counts(r"(\d+) ([a-z ]+)", re.search(r"Run 1 failed in .*: (.*)", run.err)[1]) == expected
    assert counts(r"(\d+) ([a-z ]+)", re.search("Tests: (.*)", (project.root / "out.md").read_text())[1]) == expected
    assert counts(r"<b>(\d+)</b> ([a-z ]+)</a>", (project.root / "out.html").read_text()) == expected
    properties = ElementTree.parse(project.root / "out.xml").findall(".//property[@name='outcome']")
    assert Counter(one.get("value") for one in properties) == expected
