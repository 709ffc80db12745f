"""The order in which one pytest process gets its entries and parts, and what each of them is credited with."""

import sys
from pathlib import Path


def test_each_entry_of_a_file_keeps_its_own_output_and_artifacts(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os, pytest

        @pytest.mark.parametrize("n", range(60))
        def test_n(n):
            print(f"proctor-metric: own {n}")
            open(f"{os.environ['PROCTOR_OUTPUT']}/{n}.txt", "w").close()
    """)
    entries = [f"test_a.py::test_n[{n}]" for n in range(60)]
    project.stage("CPU-A", *entries)
    result = project.run("-j", "1")
    for n, entry in enumerate(entries):
        assert result.log(entry).strip() == f"proctor-metric: own {n}"
        assert [Path(path).name for path in result.tests[entry]["attempts"][0]["artifacts"]] == [f"{n}.txt"]


def test_a_class_fixture_ends_before_an_entry_whose_first_case_is_waived(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os, pytest

        def note(text):
            print(text, file=open(os.environ["S"] + "/order", "a"))

        class TestOuter:
            class TestInner:
                @pytest.fixture(scope="class", autouse=True)
                def inner(self):
                    yield
                    note("inner ends")

                def test_waived(self):
                    note("waived")

                def test_first(self):
                    note("first")

            def test_last(self):
                note("last")
    """)
    inner = "test_a.py::TestOuter::TestInner"
    project.stage("CPU-A", f"{inner}::test_first", "test_a.py::TestOuter")
    project.write("waives/waives.txt", f"{inner}::test_waived SKIP (bug 1)\n")
    project.run("-j", "1")
    assert project.noted("order") == ["first", "first", "inner ends", "last"]


def test_a_file_that_took_long_starts_first_unless_there_is_only_one_slot(project):
    project.config(runners=[{"match": "*", "kind": "pytest", "split": "file",
                             "command": [sys.executable, "-m", "pytest"]}])
    for name in "abcz":
        project.write(f"tests/test_{name}.py", f"""
            import os, time

            def test_it():
                print("{name}", file=open(os.environ["S"] + "/order", "a"))
                time.sleep({0.7 if name == "z" else 0})
        """)
    project.stage("CPU-A", "tests")

    def order(jobs):
        (project.scratch / "order").unlink(missing_ok=True)
        project.run("-j", jobs)
        return "".join(project.noted("order"))

    assert order("1") == "abcz"
    assert order("2")[0] == "z"
    assert order("1") == "abcz"
