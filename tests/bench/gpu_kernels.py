"""Each memory-bound kernel of the GPU suite beside a device-to-device copy of the same bytes, on the first GPU."""

import re
import subprocess
from pathlib import Path

BINARY = Path(__file__).resolve().parents[2] / "build/kernels/gpu"
SKIP_STATUS = 77
TARGET_PERCENT = 90


def measure(_folder):
    if not BINARY.exists():
        print("  SKIPPED, nothing was measured: the GPU tests were not built, which needs nvcc")
        return []
    done = subprocess.run([BINARY, "kernel_bandwidth"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode == SKIP_STATUS:
        print("  SKIPPED, nothing was measured:", done.stdout.partition("SKIPPED: ")[2].strip())
        return []
    kernels = {}
    for name, figure, value in re.findall(r"^proctor-metric: kernel\.(\w+)\.(\w+) (\S+)", done.stdout, re.M):
        kernels.setdefault(name, {})[figure] = float(value)
    if done.returncode != 0 or not kernels:
        print(done.stdout)
        return [("every kernel runs and gives the right result", False)]
    for device in re.findall(r"^device \d+: .*", done.stdout, re.M):
        print(f"  {device}")
    for name, figures in kernels.items():
        print(f"  {name:16} {figures['bandwidth']:7.0f} GB/s   copy {figures['device_copy']:7.0f} GB/s"
              f"   {figures['share_of_copy']:5.1f}%")
    return [(f"{name} reaches {TARGET_PERCENT}% of the copy", figures["share_of_copy"] >= TARGET_PERCENT)
            for name, figures in kernels.items()]
