"""the controller with up to 2,000 hosts and 100,000 tests, on a fake cluster"""

import json
import os
import subprocess
from pathlib import Path

from timing import PROCTOR

SIMULATION = Path(PROCTOR).parent / "tests" / "scale_simulation"
SMALL, MIDDLE, LARGE = HOSTS = (250, 1000, 2000)
TESTS_PER_HOST = 50
# Sorted containers and the processor's caches make each test a little dearer in a larger run.
LINEAR = 1.5


def cost(shape, hosts):
    """The processor's seconds and the peak memory in MiB, of the better of two runs."""
    tests = hosts * TESTS_PER_HOST
    costs = []
    for _ in range(2):
        with subprocess.Popen([SIMULATION, shape, str(hosts), str(tests)], stdout=subprocess.PIPE) as process:
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        assert result["hosts"] >= hosts and result["passed"] + result["flaky"] == tests and result["flaky"], result
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(costs)


def measure(_folder):
    targets = []
    for shape in ("shards", "stages"):
        costs = {hosts: cost(shape, hosts) for hosts in HOSTS}
        for hosts, (seconds, memory) in costs.items():
            print(f"  {hosts:5} {shape}, {hosts * TESTS_PER_HOST:6} tests: {seconds:5.2f} s, {memory:4.0f} MiB")
        for column, name in enumerate(("time", "memory")):
            # Comparing increases keeps a fixed cost from hiding one that grows faster than the run.
            before, after = ((costs[high][column] - costs[low][column]) / (high - low)
                             for low, high in ((SMALL, MIDDLE), (MIDDLE, LARGE)))
            targets.append((f"with {shape}, a further host costs {after / before:.2f} times as much {name} "
                            f"above {MIDDLE} hosts as below, at most {LINEAR}", after <= LINEAR * before))
    return targets
