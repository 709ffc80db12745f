"""24 sleeping tests in 4 shards on a two-node Slurm, with shards that share work and with fixed ones"""

import random
import statistics
import sys
from pathlib import Path

from timing import PROCTOR, delete_store, seconds, write

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
import slurm_cluster  # noqa: E402

SEEDS = (1, 2, 3)
QUEUE_WAIT_S = 10


def run(folder, cluster, seed, share_work, late):
    rng = random.Random(seed)
    lengths = {f"sleep {length:.3f}": length for length in (rng.uniform(0.4, 2.4) for _ in range(24))}
    estimates = {name: length * (1 if late else rng.choice((0.5, 1.5))) for name, length in lengths.items()}
    delete_store(folder)
    write(folder, {
        "proctor.yml": {"slurm": {"share_work": share_work, "poll_s": 2}},
        "stages/all.yml": {"stages": [{"name": "H100-2_GPUs", "list": "all", "shards": 4}]},
        "test_lists/all.txt": "\n".join(lengths),
        "test_lists/durations.json": estimates,
    })
    cluster.drain()
    cluster.await_idle()
    if late:
        cluster.run("sbatch", "--gres=gpu:2", "--wrap", f"sleep {QUEUE_WAIT_S}")
    words = [PROCTOR, "run", "--executor", "slurm", "--add-multi-gpu-test"]
    return seconds(folder, words, SLURM_CONF=cluster.env["SLURM_CONF"])


def measure(folder):
    if reason := slurm_cluster.why_unavailable():
        print(f"  NOT MEASURED: {reason}")
        return []
    targets = []
    with slurm_cluster.Cluster() as cluster:
        cluster.run("sbatch", "--wait", "--wrap", "true")  # a new cluster starts its first job late
        for late, case in ((False, "estimates 50% off"), (True, f"one shard queued for {QUEUE_WAIT_S} s")):
            fixed, shared = (
                statistics.mean(run(folder, cluster, seed, share, late) for seed in SEEDS) for share in (False, True))
            print(f"  {case:<28}fixed {fixed:5.1f} s   shared {shared:5.1f} s   {1 - shared / fixed:4.0%} less")
            targets.append((f"sooner than fixed shards with {case}", shared < fixed))
    return targets
