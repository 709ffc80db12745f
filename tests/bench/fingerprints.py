"""The fingerprint of a clean checkout of 50,000 files"""

import subprocess
import time

from timing import PROCTOR, commit, compare, seconds, write

FILES = 50_000
FILES_PER_FOLDER = 25


def measure(folder):
    folders = FILES // FILES_PER_FOLDER
    write(folder, {
        "proctor.yml": {"inputs": {"ignore": ["docs/*", "*.md"]}},
        "stages/all.yml": {"stages": [{"name": "CPU-One", "list": "one"}]},
        "test_lists/one.txt": "/bin/true\n",
        ".gitignore": "locks/\n",
        **{f"src/part_{n % folders // 40}/module_{n % folders}/source_file_{n}.cpp": f"int f{n}();\n" * 100
           for n in range(FILES)},
    })
    commit(folder)
    # Git reads a file again for as long as it is no older than the index.
    time.sleep(1)
    subprocess.run(["git", "status"], cwd=folder, check=True, capture_output=True)
    print(f"  {'first run, no cache':<22}{seconds(folder, [PROCTOR, 'run']):8.3f} s")
    took = compare(folder, {
        "git status": ["git", "status"],
        "plan --reuse-test": [PROCTOR, "plan", "--reuse-test"],
        "run --reuse-test": [PROCTOR, "run", "--reuse-test"],
    }, rounds=11)
    return [("at most twice git status", took["plan --reuse-test"] <= 2 * took["git status"])]
