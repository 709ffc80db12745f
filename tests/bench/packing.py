"""70 sleeping tests of 1 to 8 GPUs on 8 declared GPUs, as a ratio to the lower bound"""

import json
import random
import statistics
import subprocess

from timing import PROCTOR, environment, delete_store, seconds, write

GPUS = 8
WIDTHS = [1] * 36 + [2] * 18 + [4] * 11 + [8] * 5
SHARDS = {1: 8, 2: 4, 4: 2, 8: 1}  # each stage's shards fill the machine
SEEDS = (1, 2, 3)
RUNS = 5  # of Proctor and of CTest, when the durations are known


def write_project(folder, tests, estimates):
    delete_store(folder)
    stages = [{"name": f"H100-{w}_GPUs", "list": f"w{w}", "shards": shards} for w, shards in SHARDS.items()]
    write(folder, {
        "proctor.yml": "",
        "gpus.yml": {"gpus": [{"name": "NVIDIA H100", "count": GPUS}]},
        "stages/all.yml": {"stages": stages},
        "test_lists/durations.json": estimates,
        **{f"test_lists/w{w}.txt": "".join(f"{name}\n" for name, width in tests if width == w) for w in SHARDS},
    })


def proctor(folder):
    return seconds(folder, [PROCTOR, "run", "--add-multi-gpu-test", "--inventory", "gpus.yml"])


def ctest(folder, jobs):
    """Each job is a tuple of a command, its number of GPUs and its cost. CTest starts the highest cost first."""
    lines = [
        f'add_test(t{n} sh -c "{command}")\nset_tests_properties(t{n} PROPERTIES COST {cost} '
        f'RESOURCE_GROUPS "{width},gpus:1")\n'
        for n, (command, width, cost) in enumerate(jobs)
    ]
    machine = {"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": str(n)} for n in range(GPUS)]}]}
    write(folder, {"CTestTestfile.cmake": "".join(lines), "gpus.json": machine})
    (folder / "Testing/Temporary/CTestCostData.txt").unlink(missing_ok=True)
    return seconds(folder, ["ctest", f"-j{GPUS}", "--resource-spec-file", "gpus.json"])


def fixed_shards(folder):
    """Each planned shard holds its GPUs until its last test has ended, as if each stage were a CI job."""
    words = [PROCTOR, "plan", "--add-multi-gpu-test", "--json"]
    plan = json.loads(subprocess.run(words, cwd=folder, env=environment(folder), capture_output=True).stdout)
    return ctest(folder, [
        (" && ".join(test["id"] for test in stage["tests"]), stage["gpus"], stage["gpus"] * 1000 + stage["estimate_s"])
        for stage in plan["stages"]
    ])


def measure_seed(folder, seed):
    rng = random.Random(seed)
    lengths = [round(rng.uniform(0.2, 1.6), 4) for _ in WIDTHS]
    tests = [(f"sleep {length}{n:02}", width) for n, (length, width) in enumerate(zip(lengths, WIDTHS))]
    exact = {name: length for (name, _), length in zip(tests, lengths)}
    wrong = {name: length * rng.choice((0.5, 1.5)) for name, length in exact.items()}
    bound = max(sum(exact[name] * width for name, width in tests) / GPUS, *lengths)
    took = {}
    for label, estimates in (("known", exact), ("50% off", wrong)):
        write_project(folder, tests, estimates)
        took[f"fixed shards, {label}"] = fixed_shards(folder)
        theirs, ours = [], []
        for _ in range(RUNS if estimates is exact else 1):
            theirs.append(ctest(folder, [(name, width, estimates[name]) for name, width in tests]))
            delete_store(folder)
            ours.append(proctor(folder))
        took[f"ctest, {label}"], took[f"proctor, {label}"] = statistics.median(theirs), statistics.median(ours)
    return {name: wall / bound for name, wall in took.items()}


def measure(folder):
    rounds = [measure_seed(folder, seed) for seed in SEEDS]
    ratios = {name: [ratio[name] for ratio in rounds] for name in rounds[0]}
    for name, values in ratios.items():
        print(f"  {name:<24}{statistics.mean(values):6.3f}   ({', '.join(f'{value:.3f}' for value in values)})")
    ours, theirs = ratios["proctor, known"], ratios["ctest, known"]
    return [
        ("within 3% of the lower bound", max(ours) <= 1.03),
        ("ahead of CTest's resource groups, as a median of five runs", all(a < b for a, b in zip(ours, theirs))),
    ]
