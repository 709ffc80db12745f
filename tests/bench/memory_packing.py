"""315 sleeping tests on 8 declared GPUs, most of which share by memory, as a ratio to the lower bound"""

import random
import statistics
from typing import NamedTuple

from timing import PROCTOR, delete_store, seconds, write

GPUS = 8
DEVICE_MIB = 81559
SEEDS = (1, 2, 3)
# The GPUs and the GiB of each kind of test, and how many tests are of that kind.
KINDS = [(8, None, 1), (4, None, 2), (2, None, 4), (1, None, 8), (1, 35, 30), (1, 17, 60), (1, 8, 120), (1, 4, 90)]


class Workload(NamedTuple):
    resources: list  # for proctor.yml
    lengths: dict  # the seconds of each test, in the list's order
    bound: float  # no schedule on 8 GPUs takes fewer seconds

    def files(self, estimates=None, **settings):
        """Returns a project with one stage of 8 GPUs. `settings` are further keys of proctor.yml."""
        return {
            "proctor.yml": {"resources": self.resources, **settings},
            "gpus.yml": {"gpus": [{"name": "NVIDIA H100", "count": GPUS, "memory_mib": DEVICE_MIB}]},
            "stages/all.yml": {"stages": [{"name": "H100-Mixed", "list": "mixed", "gpus": GPUS}]},
            "test_lists/mixed.txt": "".join(f"{name}\n" for name in self.lengths),
            "test_lists/durations.json": self.lengths if estimates is None else estimates,
        }


def workload(seed):
    """The last digit of a test's argument is its kind, by which the rules match it."""
    rng = random.Random(seed)
    resources, tests, gpu_seconds = [], [], 0.0
    for kind, (gpus, gib, count) in enumerate(KINDS):
        resources.append({"test": f"sleep *{kind}", "gpus": gpus, **({"gpu_memory_gib": gib} if gib else {})})
        for number in range(count):
            length = round(rng.uniform(0.5, 2.5), 4)
            tests.append((f"sleep {length:.4f}{number:03}{kind}", length))
            gpu_seconds += length * (gib * 1024 / (0.9 * DEVICE_MIB) if gib else gpus)
    rng.shuffle(tests)
    return Workload(resources, dict(tests), max(gpu_seconds / GPUS, *(length for _, length in tests)))


def ratio(folder, work, estimates):
    delete_store(folder)
    write(folder, work.files(estimates))
    return seconds(folder, [PROCTOR, "run", "--add-multi-gpu-test", "--inventory", "gpus.yml"]) / work.bound


def measure(folder):
    ratios = {"durations known": [], "no durations": []}
    for seed in SEEDS:
        work = workload(seed)
        ratios["durations known"].append(ratio(folder, work, work.lengths))
        ratios["no durations"].append(ratio(folder, work, {}))
    for name, values in ratios.items():
        print(f"  {name:<24}{statistics.mean(values):6.3f}   ({', '.join(f'{value:.3f}' for value in values)})")
    return [("within 10% of the lower bound", max(ratios["durations known"]) <= 1.10)]
