"""a run of 5,000 tests that are all reused, as commands and as pytest entries"""

import json
import subprocess

from timing import PROCTOR, commit, compare, environment, write

COUNT = 5000
FILES = 50


def measure(folder):
    per_file = range(COUNT // FILES)
    write(folder, {
        "proctor.yml": {"runners": [{"match": "*.py*", "kind": "pytest"}]},
        "stages/all.yml": {"stages": [{"name": "CPU-Commands", "list": "commands"},
                                      {"name": "CPU-Pytest", "list": "pytest"}]},
        "test_lists/commands.txt": "".join(f"/bin/true {n}\n" for n in range(COUNT)),
        "test_lists/pytest.txt": "".join(f"test_{file}.py::test_{n}\n" for file in range(FILES) for n in per_file),
        **{f"test_{file}.py": "".join(f"def test_{n}(): pass\n" for n in per_file) for file in range(FILES)},
    })
    commit(folder)
    commands = {stage: [PROCTOR, "run", "--reuse-test", "--stage-list", stage]
                for stage in ("CPU-Commands", "CPU-Pytest")}
    for words in commands.values():
        for expected in ("passed", "reused"):
            done = subprocess.run([*words, "--json"], cwd=folder, env=environment(folder), capture_output=True)
            assert json.loads(done.stdout)["totals"][expected] == COUNT, done.stderr
    took = compare(folder, commands, rounds=7)
    return [("under a second", max(took.values()) < 1)]
