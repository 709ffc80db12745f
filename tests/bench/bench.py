"""Measures Proctor beside its peers, in one run. docs/performance.md describes the method."""

import os
import platform
import sys
import tempfile
from pathlib import Path

import ctest_suite
import deliveries
import fingerprints
import gpu_kernels
import job_packing
import memory_packing
import observing
import packing
import pages
import planning
import pods
import pytest_batch
import reaching
import real_suite
import reusing
import scaling
import sharing
import spawning
import store_size

BENCHMARKS = {"spawn": spawning, "packing": packing, "pytest": pytest_batch, "plan": planning, "sharing": sharing,
              "deliveries": deliveries, "ctest": ctest_suite, "suite": real_suite, "memory": memory_packing,
              "reuse": reusing, "fingerprint": fingerprints, "store": store_size, "kernels": gpu_kernels,
              "job": job_packing, "pods": pods, "observe": observing, "reach": reaching, "scale": scaling,
              "pages": pages}


def main(names):
    if not set(names) <= set(BENCHMARKS):
        print(f"bench: choose from {', '.join(BENCHMARKS)}", file=sys.stderr)
        return 2
    cores = len(os.sched_getaffinity(0))
    print(f"{platform.machine()}, {cores} cores, load {os.getloadavg()[0]:.2f}")
    met = []
    for name in names or BENCHMARKS:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            for target, holds in BENCHMARKS[name].measure(Path(folder)):
                print(f"  {'met' if holds else 'MISSED'}: {target}")
                met.append(holds)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
