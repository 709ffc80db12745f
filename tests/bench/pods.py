"""200 short tests on two pods of a real Kubernetes, from the moment that the pods run, beside -j2 on this machine"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from timing import PROCTOR, delete_store, environment, write

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
import kubernetes_cluster  # noqa: E402

TESTS = 200
ROUNDS = 2
JUDGED = "sleep 0.1"


def duration(project, env, *words):
    """Returns the seconds until the run's verdict."""
    done = subprocess.run([PROCTOR, "run", "--json", *words], cwd=project, env=env, check=True, capture_output=True)
    return json.loads(done.stdout)["duration_s"]


def in_pods(folder, cluster):
    """Returns the seconds until the verdict, and until the pods are gone.

    Proctor connects to a pod when it is listed as running. The two pods do not start together, and the first takes
    tests meanwhile, so the time counts from the mean of their starts.
    """
    starts = folder / "starts"
    starts.unlink(missing_ok=True)
    env = {**environment(folder), **cluster.env, "PATH": f"{folder}/bin:{cluster.env['PATH']}"}
    launched = time.time()
    verdict = launched + duration(folder / "project", env, "--executor", "kubernetes")
    gone = time.time()
    started = statistics.mean(map(float, starts.read_text().split()))
    return verdict - started, gone - started


def times(folder, cluster, command):
    project = folder / "project"
    write(project, {
        "proctor.yml": {"kubernetes": {"image": kubernetes_cluster.IMAGE}},
        "stages/short.yml": {"version": 1, "stages": [{"name": "CPU-Short", "list": "short", "shards": 2}]},
        "test_lists/short.txt": "".join(f"env N={n} {command}\n" for n in range(TESTS)),
    })
    rounds = []
    for _ in range(ROUNDS):
        delete_store(project)
        local = duration(project, environment(folder), "-j2")
        delete_store(project)
        rounds.append((local, *in_pods(folder, cluster)))
    return [statistics.median(column) for column in zip(*rounds)]


def measure(folder):
    if reason := kubernetes_cluster.why_unavailable():
        print(f"  NOT MEASURED: {reason}")
        return []
    ratios = {}
    with kubernetes_cluster.Cluster() as cluster:
        write(folder, {"bin/kubectl": f'#!/bin/sh\ncase "$*" in *__link*) date +%s.%N >> {folder}/starts;; esac\n'
                                      f'exec {cluster.dir}/bin/kubectl "$@"\n'})
        (folder / "bin/kubectl").chmod(0o755)
        for command in (JUDGED, "true"):
            local, verdict, gone = times(folder, cluster, command)
            ratios[command] = verdict / local
            print(f"  {command:<12}local {local:6.2f} s   pods {verdict:6.2f} s  {ratios[command]:6.2f} x"
                  f"   (pods gone after {gone:.2f} s)")
    return [(f"`{JUDGED}` takes at most 1.2 times as long as locally", ratios[JUDGED] <= 1.2)]
