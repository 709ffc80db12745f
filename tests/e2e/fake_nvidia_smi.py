"""A stand-in for nvidia-smi's CSV queries. $S/gpus.json lists the GPUs.

A file $S/holds.PID that contains a GPU's UUID stands for a process on that GPU. After the process has died, it is
listed for three more queries, because a real driver takes time to free the memory.
"""

import json
import os
import sys
from pathlib import Path

scratch = Path(os.environ["S"])
kind, _, names = sys.argv[1].partition("=")
rows = []
if kind == "--query-gpu":
    for index, gpu in enumerate(json.loads((scratch / "gpus.json").read_text())):
        rows.append({"index": index, "uuid": f"GPU-{index}f", "compute_cap": "9.0", "memory.used": 1, **gpu})
else:
    for file in scratch.glob("holds.*"):
        uuid, *queries = file.read_text().split()
        pid = file.suffix[1:]
        if len(queries) == 3:
            file.unlink()
            continue
        if not Path("/proc", pid).exists():
            file.write_text(" ".join([uuid, *queries, "asked"]))
        rows.append({"gpu_uuid": uuid, "pid": pid, "process_name": "holder"})
for row in rows:
    print(", ".join(str(row[name]) for name in names.split(",")))
