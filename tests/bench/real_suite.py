"""NetworkX's tests of its classes, generators and file formats, after `proctor init`"""

import importlib.util
import shutil
import sys
from pathlib import Path

from timing import PROCTOR, commit, compare, seconds, write

FOLDERS = ["classes", "generators", "readwrite"]


def measure(folder):
    shutil.copytree(Path(importlib.util.find_spec("networkx").origin).parent, folder / "networkx")
    paths = " ".join(f"networkx/{name}" for name in FOLDERS)
    write(folder, {
        "pytest.ini": f"[pytest]\ntestpaths = {paths}\n",
        ".gitignore": "__pycache__/\n.pytest_cache/\n",
    })
    commit(folder)
    seconds(folder, [PROCTOR, "init"])
    took = compare(folder, {
        "pytest -n 2": [sys.executable, "-m", "pytest", "-q", "-p", "xdist.plugin", "-n", "2"],
        "proctor -j2": [PROCTOR, "run", "-j2"],
    }, rounds=5)
    return [("no slower than pytest -n 2", took["proctor -j2"] <= took["pytest -n 2"])]
