"""Generates small CTest suites from a seed, and compares Proctor's results with those of CTest itself."""

import itertools
import random
import re
import shutil
import subprocess

import pytest

from cmake_project import case_outcomes, configure, noted_test, overlaps

TEXTS = ["ok", "a.b", "a+b\\nok", "x{2}", "warn\\r\\n", "[x] done", "", "a\\\\d", "one\\ntwo\\n", "a\\0ok"]
EXPRESSIONS = ["ok", "^ok", "ok$", "ok.$", "a\\.b", "a.b", "x{2}", "warn.$", "\\[x\\]", "[^a-z.]d", "^$", "one.two",
               "\n^two", "(done|two)+", "\\d", "[\\]d", "a[+-]b", "a.ok", "o*?k"]
MODIFICATIONS = ["V=set:s", "V=unset:", "V=reset:", "V=string_append:a", "V=string_prepend:p", "V=path_list_append:x",
                 "V=path_list_prepend:y", "V=cmake_list_append:c", "V=cmake_list_prepend:d"]
NATIVE_OUTCOMES = {"Passed": "passed", "Skipped": "skipped", "Not Run (Disabled)": "skipped", "Timeout": "timeout",
                   "Failed": "failed", "Exception": "failed", "Not Run": "not started"}


def random_test(rng, name):
    """Returns a test's script and properties. It notes its folder and variable, for comparison."""
    def chance(percent):
        return rng.randrange(100) < percent

    script = f"echo \"$(pwd) ${{V-unset}}\" >$S/seen/{name}\nprintf '{rng.choice(TEXTS)}' >&{rng.choice('12')}\n"
    script += rng.choice(["exit 0"] * 9 + ["exit 1", "exit 3", "exit 77", "sleep 0.03", "kill -ABRT $$"])
    options = [
        (12, "WILL_FAIL", "ON"), (20, "SKIP_RETURN_CODE", rng.choice("0337")), (6, "DISABLED", "ON"),
        (20, "PASS_REGULAR_EXPRESSION", rng.choice(EXPRESSIONS)),
        (15, "FAIL_REGULAR_EXPRESSION", rng.choice(EXPRESSIONS)),
        (15, "SKIP_REGULAR_EXPRESSION", rng.choice(EXPRESSIONS)),
        (30, "ENVIRONMENT", "V=e"), (40, "ENVIRONMENT_MODIFICATION", rng.choices(MODIFICATIONS, k=3)),
        (15, "WORKING_DIRECTORY", rng.choice(["/", "/usr", "/absent"])),
        (10, "REQUIRED_FILES", rng.choice(["CMakeCache.txt", "absent"])),
        (30, "RESOURCE_LOCK", rng.sample(["disk", "port"], rng.randint(1, 2))), (10, "RUN_SERIAL", "ON"),
        (10, "PROCESSORS", rng.choice("239")), (10, "COST", rng.choice("123")),
        (60, "LABELS", rng.sample(["gpu", "multi_gpu", "slow"], rng.randint(1, 2))),
    ]
    return script, {key: value for percent, key, value in options if chance(percent)}


def random_suite(rng):
    """Only earlier tests are depended on, so there is no cycle. The order of definition is another one."""
    names = [f"t{n}" for n in range(16)]
    suite = {name: random_test(rng, name) for name in names}
    for fixture in ("f", "g"):
        setup, *users, cleanup = sorted(rng.sample(range(len(names)), 5))
        for key, tests in (("SETUP", [setup]), ("REQUIRED", users), ("CLEANUP", [cleanup])):
            for test in tests:
                suite[names[test]][1].setdefault(f"FIXTURES_{key}", []).append(fixture)
    for later in rng.sample(range(1, len(names)), 4):
        suite[names[later]][1]["DEPENDS"] = [names[rng.randrange(later)], "absent"]
    if rng.random() < 0.3:
        suite["hangs"] = ("sleep 60", {"TIMEOUT": "0.2", "WILL_FAIL": "ON", "LABELS": "gpu"})
    return dict(rng.sample(sorted(suite.items()), len(suite)))


def take_notes(project):
    seen = {path.name: path.read_text() for path in (project.scratch / "seen").iterdir()}
    log = project.noted("log")
    shutil.rmtree(project.scratch / "seen")
    (project.scratch / "seen").mkdir()
    (project.scratch / "log").unlink(missing_ok=True)
    return seen, log


def run_ctest(project, options):
    done = subprocess.run(["ctest", "-j3", *options], cwd=project.root / "build", env=project.env, text=True,
                          capture_output=True)
    outcomes = {}
    for name, status in re.findall(r"Test +#\d+: (\S+) \.+[ *]*(.*)", done.stdout):
        outcomes[name] = next((ours for text, ours in NATIVE_OUTCOMES.items() if status.startswith(text)), "failed")
    return done.returncode, outcomes


def check_constraints(suite, log):
    log = [line for line in log if f"-{line[1:]}" in log]  # a test that was killed notes no end
    for pair in overlaps(log):
        first, second = (suite[name][1] for name in pair)
        assert "RUN_SERIAL" not in {**first, **second}, pair
        assert not set(first.get("RESOURCE_LOCK", [])) & set(second.get("RESOURCE_LOCK", [])), pair
        assert int(first.get("PROCESSORS", 1)) + int(second.get("PROCESSORS", 1)) <= 3, pair
    started = [line[1:] for line in log if line.startswith("+")]
    assert len(started) == len(set(started))
    for early, late in itertools.permutations(started, 2):
        first, second = suite[early][1], suite[late][1]
        tied = any(set(first.get(f"FIXTURES_{one}", [])) & set(second.get(f"FIXTURES_{other}", []))
                   for one, other in (("SETUP", "REQUIRED"), ("REQUIRED", "CLEANUP"), ("SETUP", "CLEANUP")))
        if tied or early in second.get("DEPENDS", []):
            assert log.index(f"-{early}") < log.index(f"+{late}")


@pytest.mark.parametrize("seed", range(16))
def test_each_case_and_the_exit_status_are_as_under_ctest(project, seed):
    rng = random.Random(seed)
    suite = random_suite(rng)
    configure(project, *(noted_test(name, script, **properties) for name, (script, properties) in suite.items()))
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.env["V"] = "inherited"
    (project.scratch / "seen").mkdir()
    some = rng.sample(sorted(suite), 3)
    entries, options = [
        (["*"], []),
        (["-L gpu", "-L slow"], ["-L", "gpu|slow"]),
        (some, ["-R", f"^({'|'.join(some)})$"]),
        (["t1*", some[0]], ["-R", f"^(t1.*|{some[0]})$"]),
    ][seed % 4]
    project.stage("CPU-Suite", *entries)

    status, expected = run_ctest(project, options)
    expected_seen, _ = take_notes(project)
    result = project.run("-j3", code=1 if status else 0)
    seen, log = take_notes(project)

    outcomes = case_outcomes(result)
    for name, outcome in outcomes.items():
        if outcome in ("failed", "not_run") and name not in seen:
            outcomes[name] = "not started"
    assert outcomes == expected
    assert seen == expected_seen
    check_constraints(suite, log)
