#!/usr/bin/env python3
"""Compares a Proctor run with TensorRT-LLM's Jenkins results for the same commit, entry by entry.

It exits with 0 if they agree, with 1 if they differ, and with 2 if a file cannot be read.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

UNIT_WRAPPER = "test_unittests.test_unittests_v2"
PROCTOR_OUTCOMES = {
    "passed": "passed", "flaky": "passed", "reused": "passed", "xpassed": "passed",
    "waived": "skipped", "skipped": "skipped", "xfailed": "skipped",
    "not_run": "not run", "cancelled": "not run",
}

# Outcomes by stage and test. The stage has no shard number, because the systems may shard differently.
Results = dict[tuple[str, str], str]


def family(stage: str) -> str:
    return re.sub(r"-\d+(-cbts)?$", "", stage)


def dotted(entry: str) -> str:
    """Returns the entry as pytest's JUnit report spells it: its class name, a dot and its name."""
    if entry.startswith("unittest/"):
        return f"{UNIT_WRAPPER}[{entry}]"
    address, bracket, parameters = entry.partition("[")
    file, *names = address.split("::")
    return ".".join([file.removesuffix(".py").replace("/", "."), *names]) + bracket + parameters


def read_proctor(path: Path) -> Results:
    return {
        (family(stage["name"]), dotted(test["id"])): PROCTOR_OUTCOMES.get(test["outcome"], "failed")
        for stage in json.loads(path.read_bytes())["stages"]
        for test in stage["tests"]
    }


def jenkins_outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    skipped = case.find("skipped")
    return "passed" if skipped is None or "Reused from previous" in skipped.get("message", "") else "skipped"


def read_jenkins(paths: list[Path]) -> Results:
    """A later result replaces an earlier one, as a rerun does. The cases inside a unit entry are left out."""
    results: Results = {}
    for path in paths:
        for case in ElementTree.parse(path).iter("testcase"):
            stage, _, module = case.get("classname", "").partition(".")
            if module and not module.startswith("unittest."):
                results[family(stage), f"{module}.{case.get('name')}"] = jenkins_outcome(case)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output of 'proctor run --json' or 'proctor show --json'")
    parser.add_argument("results", type=Path, nargs="+", help="the JUnit files of the Jenkins stages")
    arguments = parser.parse_args()
    try:
        proctor, jenkins = read_proctor(arguments.run), read_jenkins(arguments.results)
    except (OSError, ValueError, KeyError, TypeError, ElementTree.ParseError) as error:
        parser.error(f"expected a run's JSON and then JUnit files: {type(error).__name__}: {error}")
    tests = sorted(proctor.keys() | jenkins.keys())
    if not tests:
        parser.error("the files hold no tests")
    differing = [test for test in tests if proctor.get(test) != jenkins.get(test)]
    for test in differing:
        print(f"{test[0]}  {test[1]}: Jenkins {jenkins.get(test, 'absent')}, Proctor {proctor.get(test, 'absent')}")
    print(f"{len(tests) - len(differing)} of {len(tests)} entries agree.")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
