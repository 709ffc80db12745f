"""deciding on 5,000 tests that have each read 2,000 of 10,000 files, with and without observation"""

import json
import sqlite3
import subprocess
from contextlib import closing

from timing import PROCTOR, commit, compare, environment, write

COUNT = 5000
FILES = 10000
READ = 2000
FOLDERS = 100

# Each test reads a random choice of its own, so no two have the same set of paths.
READER = """
BEGIN {
  srand(ARGV[1] + 0)
  for (file = 0; wanted > 0; file++) {
    if (rand() * (files - file) < wanted) {
      path = "src/" (file % folders) "/" file ".txt"
      if ((getline line < path) <= 0) exit 1
      close(path)
      wanted--
    }
  }
}
"""


def totals(folder, words):
    done = subprocess.run([*words, "--json"], cwd=folder, env=environment(folder), capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["totals"]


def large_path_sets(folder):
    """Counts the distinct sets that are large enough. Each path of a set takes at least one byte."""
    with closing(sqlite3.connect(folder / ".proctor/store.db")) as store:
        return store.execute("SELECT count(*) FROM path_sets WHERE length(uses) >= ?", [READ]).fetchone()[0]


def measure(folder):
    awk = f"awk -v files={FILES} -v wanted={READ} -v folders={FOLDERS} -f read.awk"
    write(folder, {
        "proctor.yml": "",
        "stages/all.yml": {"stages": [{"name": "CPU-Whole", "list": "all", "inputs": {"ignore": ["unread.txt"]}},
                                      {"name": "CPU-Observed", "list": "all", "inputs": {"observe": True}}]},
        "test_lists/all.txt": "".join(f"{awk} {n}\n" for n in range(1, COUNT + 1)),
        "read.awk": READER,
        "unread.txt": "before",
        **{f"src/{file % FOLDERS}/{file}.txt": f"{file}\n" for file in range(FILES)},
    })
    commit(folder)
    stages = {"not observed": "CPU-Whole", "observed": "CPU-Observed"}
    plans, runs = ({name: [PROCTOR, command, "--reuse-test", "--stage-list", stage] for name, stage in stages.items()}
                   for command in ("plan", "run"))
    for words in runs.values():
        assert totals(folder, words)["passed"] == COUNT
    assert large_path_sets(folder) == COUNT
    # After this edit, only the comparison of its paths can prove an observed test.
    write(folder, {"unread.txt": "after"})
    for words in runs.values():
        assert totals(folder, words)["reused"] == COUNT
    print("  plan --reuse-test")
    planned = compare(folder, plans, rounds=7)
    print("  run --reuse-test")
    compare(folder, runs, rounds=7)
    return [("deciding takes under a second", planned["observed"] < 1)]
