"""a test that imports NetworkX and then computes for 10 s, with and without observation"""

import json
import statistics
import subprocess

from timing import PROCTOR, commit, compare, environment, write

# The test computes for a fixed time, because a fixed amount of work varies by more than the target allows.
# It notes how much it got done, so that slower computing would still show.
TEST = """
import os
import time

import networkx


def test_computes():
    graph, rounds = networkx.grid_2d_graph(40, 40), 0
    end = time.process_time() + float(os.environ["SECONDS_OF_WORK"])
    while time.process_time() < end:
        assert networkx.shortest_path_length(graph, (0, 0), (39, 39)) == 78
        rounds += 1
    if rounds:
        print(rounds, file=open(os.environ["ROUNDS"], "a"))
"""


def measure(folder):
    project = folder / "project"
    stages = [{"name": f"CPU-{way}-{seconds}", "list": "one", "inputs": {"observe": way == "Observed"},
               "env": {"SECONDS_OF_WORK": str(seconds), "ROUNDS": str(folder / way)}}
              for seconds in (0, 10) for way in ("Plain", "Observed")]
    write(project, {"proctor.yml": {"runners": [{"match": "*", "kind": "pytest"}]}, "unused.txt": "",
                    "stages/all.yml": {"stages": stages}, "test_lists/one.txt": "test_one.py\n", "test_one.py": TEST})
    commit(project)

    def commands(seconds):
        return {f"{way.lower()}, {seconds} s of work": [PROCTOR, "run", "--stage-list", f"CPU-{way}-{seconds}"]
                for way in ("Plain", "Observed")}

    compare(project, commands(0), rounds=7)
    plain, observed = compare(project, commands(10), rounds=3).values()
    done = [statistics.median(map(int, (folder / way).read_text().split())) for way in ("Plain", "Observed")]
    print(f"  work done in those 10 s, observed to plain: {done[1] / done[0]:.2f} x")

    # An observer that has given up would be fast too.
    write(project, {"unused.txt": "changed"})
    again = subprocess.run([PROCTOR, "run", "--json", "--reuse-test", "--stage-list", "CPU-Observed-10"],
                           cwd=project, env=environment(project), capture_output=True)
    assert json.loads(again.stdout)["totals"]["reused"] == 1, again.stderr
    return [("at most 3% slower", observed <= 1.03 * plain)]
