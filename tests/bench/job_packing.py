"""The tests of `memory` in one Slurm job of 8 fake GPUs, from the job's start, as a ratio to the lower bound"""

import statistics
import sys
import time
from pathlib import Path

from memory_packing import DEVICE_MIB, GPUS, SEEDS, workload
from timing import PROCTOR, delete_store, environment, seconds, write

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "support"))
import slurm_cluster  # noqa: E402


def ratio(folder, cluster, work):
    """A job begins by asking nvidia-smi, so the stand-in notes when the wait in the queue was over."""
    started = folder / "job-started"
    started.unlink(missing_ok=True)
    delete_store(folder)
    write(folder, {
        **work.files(),
        "gpus.json": [{"name": "NVIDIA H100", "memory.total": DEVICE_MIB}] * GPUS,
        "bin/nvidia-smi": f'#!/bin/sh\ntest -z "$SLURM_JOB_ID" || test -e {started} || date +%s.%N > {started}\n'
                          f'exec {sys.executable} {TESTS}/e2e/fake_nvidia_smi.py "$@"\n',
    })
    (folder / "bin/nvidia-smi").chmod(0o755)
    cluster.await_idle()
    seconds(folder, [PROCTOR, "run", "--executor", "slurm", "--add-multi-gpu-test"], S=str(folder),
            SLURM_CONF=cluster.env["SLURM_CONF"], PATH=f"{folder}/bin:{environment(folder)['PATH']}")
    return (time.time() - float(started.read_text())) / work.bound


def measure(folder):
    if reason := slurm_cluster.why_unavailable():
        print(f"  NOT MEASURED: {reason}")
        return []
    with slurm_cluster.Cluster(gpus_per_node=GPUS) as cluster:
        ratios = [ratio(folder, cluster, workload(seed)) for seed in SEEDS]
    print(f"  {'durations known':<24}{statistics.mean(ratios):6.3f}   ({', '.join(f'{one:.3f}' for one in ratios)})")
    return [("within 10% of the lower bound", max(ratios) <= 1.10)]
