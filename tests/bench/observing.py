"""a test that imports NetworkX and then computes for 10 s, with and without observation"""

import importlib.util
import json
import shutil
import statistics
import subprocess
from pathlib import Path

from timing import PROCTOR, commit, compare, environment, write

FILE_CALLS = 100_000

# The test computes for a fixed time, because a fixed amount of work varies by more than the target allows.
# It notes how much it got done, so that slower computing would still show.
TEST = f"""
import os
import time

import networkx

assert networkx.__file__.startswith(os.getcwd())


def test_imports():
    assert networkx.path_graph(3).size() == 2


def test_examines():
    assert all(os.path.exists(networkx.__file__) for _ in range({FILE_CALLS}))


def test_computes():
    graph, rounds = networkx.grid_2d_graph(40, 40), 0
    end = time.process_time() + 10
    while time.process_time() < end:
        assert networkx.shortest_path_length(graph, (0, 0), (39, 39)) == 78
        rounds += 1
    print(rounds, file=open(os.environ["ROUNDS"], "a"))
"""
WORK = ("imports", "examines", "computes")
WAYS = ("plain", "observed")


def make_project(folder):
    """The package lies in the checkout, as the library under test does, so each of its files is recorded."""
    project = folder / "project"
    shutil.copytree(Path(importlib.util.find_spec("networkx").origin).parent, project / "networkx")
    stages = [{"name": f"CPU-{way}-{work}", "list": work, "inputs": {"observe": way == "observed"},
               "env": {"ROUNDS": str(folder / way)}} for work in WORK for way in WAYS]
    write(project, {"proctor.yml": {"runners": [{"match": "*", "kind": "pytest"}]}, "unused.txt": "",
                    ".gitignore": "__pycache__\n", "stages/all.yml": {"stages": stages}, "test_one.py": TEST,
                    **{f"test_lists/{work}.txt": f"test_one.py::test_{work}\n" for work in WORK}})
    commit(project)
    return project


def measure(folder):
    project = make_project(folder)

    def times(work, rounds):
        commands = {f"{work}, {way}": [PROCTOR, "run", "--stage-list", f"CPU-{way}-{work}"] for way in WAYS}
        return compare(project, commands, rounds).values()

    plain, observed = times("imports", rounds=7)
    for_imports = observed - plain
    plain, observed = times("examines", rounds=3)
    print(f"  added to each file call: {(observed - plain - for_imports) / FILE_CALLS * 1e6:.1f} µs")
    plain, observed = times("computes", rounds=3)
    done = [statistics.median(map(int, (folder / way).read_text().split())) for way in WAYS]
    print(f"  work done in those 10 s, observed to plain: {done[1] / done[0]:.2f} x")

    # An observer that has given up would be fast too.
    write(project, {"unused.txt": "changed"})
    again = subprocess.run([PROCTOR, "run", "--json", "--reuse-test", "--stage-list", "CPU-observed-*"],
                           cwd=project, env=environment(project), capture_output=True)
    assert json.loads(again.stdout)["totals"]["reused"] == len(WORK), again.stderr
    return [("at most 3% slower", observed <= 1.03 * plain)]
