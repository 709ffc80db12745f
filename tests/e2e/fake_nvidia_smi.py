"""A stand-in for nvidia-smi's CSV queries. Files in $S describe the machine, and may change during a run.

gpus.json    lists the GPUs, each with the fields in which it differs from a healthy one.
gpu.N        holds further fields of GPU N, in lines of NAME=VALUE. With `lost=yes`, it has fallen off the bus.
driver.json  may give `unknown`, the fields that the driver is too old for; `lost_exit`, its status when a GPU is lost;
             and `stops_at_lost`, if it then lists no other GPU unless asked about that one alone.
holds.PID    contains a GPU's UUID, and stands for a process on that GPU. After the process has died, it is listed for
             three more queries, because a real driver takes time to free the memory.
mib.PID      gives that process's memory.
"""

import json
import os
import sys
from pathlib import Path

scratch = Path(os.environ["S"])
options = dict(word.partition("=")[::2] for word in sys.argv[1:])


def read(name):
    try:
        return (scratch / name).read_text()
    except FileNotFoundError:
        return ""


def list_gpus():
    for index, gpu in enumerate(json.loads(read("gpus.json"))):
        changes = dict(line.split("=") for line in read(f"gpu.{index}").splitlines())
        gpu = {"index": index, "uuid": f"GPU-{index}f", "compute_cap": "9.0", "memory.used": 1, **gpu, **changes}
        if options.get("--id", gpu["uuid"]) == gpu["uuid"]:
            yield gpu


def list_processes():
    for file in scratch.glob("holds.*"):
        uuid, *queries = read(file.name).split() or [""]
        pid = file.suffix[1:]
        if len(queries) >= 3:
            file.unlink(missing_ok=True)
        elif uuid:
            if not Path("/proc", pid).exists():
                file.write_text(" ".join([uuid, *queries, "asked"]))
            mib = read(f"mib.{pid}").strip() or "[N/A]"
            yield {"gpu_uuid": uuid, "pid": pid, "process_name": "holder", "used_memory": mib}


driver = json.loads(read("driver.json") or "{}")
names = (options.get("--query-gpu") or options["--query-compute-apps"]).split(",")
for name in names:
    if name in driver.get("unknown", []):
        print(f'Field "{name}" is not a valid field to query.\n')
        sys.exit(2)
rows = list(list_gpus() if "--query-gpu" in options else list_processes())
lost = [row for row in rows if "lost" in row]
for row in rows:
    if row in lost:
        print(f"Unable to determine the device handle for GPU{row['index']}: 0000:1{row['index']}:00.0: Unknown Error")
    elif not (lost and driver.get("stops_at_lost")):
        print(", ".join(str(row.get(name, "[N/A]")) for name in names))
sys.exit(driver.get("lost_exit", 0) if lost else 0)
