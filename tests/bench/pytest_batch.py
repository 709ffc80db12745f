"""200 empty pytest tests, each an entry of its own"""

import sys

from timing import PROCTOR, commit, compare, write

COUNT = 200


def measure(folder):
    pytest = [sys.executable, "-m", "pytest"]
    write(folder, {
        "proctor.yml": {"runners": [{"match": "*", "kind": "pytest", "command": pytest}]},
        "stages/all.yml": {"stages": [{"name": "CPU-Empty", "list": "empty"}]},
        "test_lists/empty.txt": "".join(f"test_empty.py::test_{n}\n" for n in range(COUNT)),
        "test_empty.py": "".join(f"def test_{n}():\n    pass\n" for n in range(COUNT)),
    })
    commit(folder)
    took = compare(folder, {
        "pytest": [*pytest, "-q", "test_empty.py"],
        "proctor -j1": [PROCTOR, "run", "-j1"],
        "proctor -j2": [PROCTOR, "run", "-j2"],
    }, rounds=11)
    return [("at -j1, at most 1.3 times one pytest process", took["proctor -j1"] <= 1.3 * took["pytest"])]
