"""2,000 runs of /bin/true, two at a time"""

from timing import PROCTOR, commit, compare, write

COUNT = 2000


def measure(folder):
    numbers = range(COUNT)
    write(folder, {
        "proctor.yml": "",
        "stages/all.yml": {"stages": [{"name": "CPU-Empty", "list": "empty"}]},
        "test_lists/empty.txt": "".join(f"/bin/true {n}\n" for n in numbers),
        "numbers": "".join(f"{n}\n" for n in numbers),
        "build.ninja": "rule t\n  command = /bin/true $out\n" + "".join(f"build t{n}: t\n" for n in numbers),
        "CTestTestfile.cmake": "".join(f"add_test(t{n} /bin/true {n})\n" for n in numbers),
        ".gitignore": "Testing/\n.ninja_*\n",
    })
    commit(folder)
    took = compare(folder, {
        "xargs -P2": ["xargs", "-a", "numbers", "-P2", "-n1", "/bin/true"],
        "proctor": [PROCTOR, "run", "-j2"],
        "ninja": ["ninja", "-j2"],
        "ctest": ["ctest", "-j2"],
    }, rounds=7)
    return [("no slower than ninja", took["proctor"] <= took["ninja"])]
