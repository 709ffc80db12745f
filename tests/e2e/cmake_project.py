"""Writes and configures small CMake projects whose tests are shell commands."""

import subprocess


def bracketed(value):
    return f"[==[{value}]==]"


def add_test(name, script="true", **properties):
    """Returns the CMake code of one test. A property's value may be a list."""
    code = f"add_test(NAME {bracketed(name)} COMMAND sh -c {bracketed(script)})\n"
    for key, value in properties.items():
        text = ";".join(value) if isinstance(value, list) else value
        code += f"set_tests_properties({bracketed(name)} PROPERTIES {key} {bracketed(text)})\n"
    return code


def noted_test(name, script="true", **properties):
    """A test that writes `+name` to $S/log when it starts, and `-name` when it ends."""
    noting = f"echo +{name} >>$S/log\n({script})\ncode=$?\necho -{name} >>$S/log\nexit $code"
    return add_test(name, noting, **properties)


def configure(project, *tests, generator="Ninja"):
    heading = "cmake_minimum_required(VERSION 3.22)\nproject(sample NONE)\nenable_testing()\n"
    project.write("CMakeLists.txt", (heading + "".join(tests)).encode())
    subprocess.run(["cmake", "-B", "build", "-G", generator], cwd=project.root, check=True, capture_output=True)


def use_ctest(project, *tests, **keys):
    configure(project, *tests)
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}], **keys)


def case_outcomes(result):
    """The outcome of each case of the run. No case may occur twice."""
    tests = [test for stage in result.json["stages"] for test in stage["tests"]]
    # A test that is its own only case has no list of cases. An entry that holds no test gives that as its reason.
    cases = [case for test in tests for case in test.get("cases") or [test] if "other " not in case.get("reason", "")]
    outcomes = {case["id"]: case["outcome"] for case in cases}
    assert len(outcomes) == len(cases), cases
    return outcomes


def overlaps(log):
    """The pairs of noted tests that were running at the same time."""
    running, pairs = set(), set()
    for line in log:
        if line.startswith("+"):
            pairs |= {frozenset((line[1:], other)) for other in running}
            running.add(line[1:])
        else:
            running.discard(line[1:])
    return pairs
