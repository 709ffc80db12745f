"""plan --json for 150 stages, 50 lists, 5,000 entries and 500 waivers, and ten times that"""

import subprocess
import sys

from timing import PROCTOR, compare, write

READ_LISTS = "import glob, yaml\nfor name in glob.glob('usual/test_lists/*.yml'): yaml.safe_load(open(name))"
BLOCK = """\
- condition:
    ranges:
      system_gpu_count: {{gte: 1, lte: 1}}
    wildcards:
      gpu:
      - '*h100*'
    terms:
      stage: {phase}
      backend: pytorch
  tests:
"""


def entry(context, n):
    return f"accuracy/test_api_{context}.py::TestModel{n % 7}::test_precision[backend=CUTLASS-mtp={n}-fp8kv=True]"


def make_project(folder, lists):
    files = {"proctor.yml": {"runners": [{"match": "*.py*", "kind": "pytest"}]}}
    stages = "stages:\n"
    for c in range(lists):
        text = f"version: 0.0.1\nl{c}:\n"
        for phase, numbers in (("pre_merge", range(60)), ("post_merge", range(60, 100))):
            text += BLOCK.format(phase=phase)
            text += "".join(f"  - {entry(c, n)}{' TIMEOUT (90)' * (n % 9 == 0)}\n" for n in numbers)
        files[f"test_lists/l{c}.yml"] = text
        stages += f"- {{name: H100-PyTorch-L{c}, list: l{c}, shards: 2}}\n"
        stages += f"- {{name: H100-PyTorch-L{c}-Post-Merge, list: l{c}}}\n"
    everything = [entry(c, n) for c in range(lists) for n in range(100)]
    files["stages/all.yml"] = stages
    files["waives/waives.txt"] = "".join(f"full:H100/{name} SKIP (bug)\n" for name in everything[::10])
    files["test_lists/durations.json"] = {name: 1 + n % 97 for n, name in enumerate(everything)}
    write(folder, files)


def peak_megabytes(folder, words):
    # A child's peak memory starts at its parent's size, so the parent must be a small program such as GNU time.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *words], cwd=folder, check=True, capture_output=True, text=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6


def measure(folder):
    make_project(folder / "usual", 50)
    make_project(folder / "tenfold", 500)
    usual, tenfold = ([PROCTOR, "-C", size, "plan", "--post-merge", "--json"] for size in ("usual", "tenfold"))
    took = compare(folder, {
        "proctor": usual,
        "PyYAML safe_load": [sys.executable, "-c", READ_LISTS],
        "proctor, ten times": tenfold,
    }, rounds=7)
    small, large = peak_megabytes(folder, usual), peak_megabytes(folder, tenfold)
    print(f"  peak memory: {small:.0f} MB, and {large:.0f} MB at ten times the size")
    return [
        ("3 times faster than PyYAML reads the lists", 3 * took["proctor"] <= took["PyYAML safe_load"]),
        ("under 100 MB", small < 100),
        ("linear up to ten times the size", took["proctor, ten times"] <= 11 * took["proctor"] and large <= 10 * small),
    ]
