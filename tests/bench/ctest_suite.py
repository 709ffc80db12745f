"""2,000 quick CTest tests after `proctor init`, two at a time"""

import subprocess

from timing import PROCTOR, commit, compare, environment, write

COUNT = 2000


def measure(folder):
    tests = "".join(f"add_test(NAME t{n} COMMAND /bin/true {n})\n" for n in range(COUNT))
    write(folder, {
        "CMakeLists.txt": f"cmake_minimum_required(VERSION 3.20)\nproject(quick NONE)\nenable_testing()\n{tests}",
        ".gitignore": "build/\n",
    })
    # On a machine with GPUs, the default stage would give all of them to one test at a time.
    for words in (["cmake", "-B", "build", "-G", "Ninja"], [PROCTOR, "init", "--gpu", "none"]):
        subprocess.run(words, cwd=folder, env=environment(folder), check=True, capture_output=True)
    commit(folder)
    took = compare(folder, {
        "ctest": ["ctest", "--test-dir", "build", "-j2"],
        "proctor": [PROCTOR, "run", "-j2"],
    }, rounds=5)
    return [("no slower than ctest -j2", took["proctor"] <= took["ctest"])]
