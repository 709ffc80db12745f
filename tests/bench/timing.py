import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROCTOR = str(Path(__file__).resolve().parents[2] / "build/proctor")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))


def commit(folder):
    """Makes `folder` a git checkout, so that the measured time includes computing each result's fingerprint."""
    for words in (["init"], ["add", "-A"], ["-c", "user.name=b", "-c", "user.email=b@b.invalid", "commit", "-mb"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


def delete_store(folder):
    shutil.rmtree(folder / ".proctor", ignore_errors=True)


def environment(folder):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PROCTOR_", "CUDA_"))}
    # `proctor init` writes python3, which must be the Python that runs the peers.
    inherited["PATH"] = f"{Path(sys.executable).parent}:{inherited['PATH']}"
    return {**inherited, "PROCTOR_GPU_LOCKS": str(folder / "locks"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def seconds(folder, words, **env):
    env = {**environment(folder), **env}
    started = time.perf_counter()
    subprocess.run(words, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def compare(folder, commands, rounds):
    """Returns the median seconds of each command. The commands take turns, so that noise affects them equally."""
    times = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, words in commands.items():
            times[name].append(seconds(folder, words))
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    first = next(iter(medians.values()))
    for name, median in medians.items():
        spread = f"{min(times[name][1:]):.3f} to {max(times[name][1:]):.3f}"
        print(f"  {name:<22}{median:8.3f} s  {median / first:6.2f} x   ({spread})")
    return medians
