"""A small project with a history, whose last run fills every section of the report.

Its tests are shell scripts and its GPUs are stand-ins.
"""

from harness import H100

TEST = """
sleep "$(cat "times/$1" 2>/dev/null || echo 0.1)"
case $1 in *bandwidth) echo "proctor-metric: bus 412.5 GB/s";; esac
if test -e "$S/fails/$1"; then cat "$S/fails/$1"; exit 1; fi
"""
TRACEBACK = """Traceback (most recent call last):
  File "tests/test_attention.py", line 88, in test_mla_decode
    torch.cuda.synchronize()
RuntimeError: CUDA error: an illegal memory access was encountered
""" + "".join(f"releasing block {block}\n" for block in range(30))
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {} GiB\n"
SECONDS = {
    "mla_decode": 0.5, "mla_prefill": 0.7, "rmsnorm": 0.2, "softmax": 0.3, "fp8_gemm": 0.6, "nvfp4_quantise": 0.4,
    "kv_cache_reuse": 0.3, "moe_routing": 0.25, "beam_search": 0.35, "allreduce_bandwidth": 0.4, "expert_exchange": 0.3,
}


def fail(project, **outputs):
    for old in project.scratch.glob("fails/*"):
        old.unlink()
    for name, output in outputs.items():
        project.write(project.scratch / "fails" / name, output.encode())


def make_report(project):
    project.config(project="acme/engine")
    project.gpus(*[H100] * 4)
    project.script("test", TEST)
    for name, seconds in SECONDS.items():
        project.write(f"times/{name}", str(seconds))
    entries = [f"./test {name}" for name in SECONDS]
    project.stage("CPU-Lint", "./test format", "./test types")
    project.stage("H100-PyTorch", *entries[:9], "./test long_context SKIP (https://bugs.example/812)", shards=2)
    project.stage("H100-2_GPUs-PyTorch", *entries[9:])
    project.commit()
    flags = ["--add-multi-gpu-test", "--disable-fail-fast"]

    old = {"kv_cache_reuse": OUT_OF_MEMORY.format("2.50"), "beam_search": OUT_OF_MEMORY.format("1.25")}
    race = {"expert_exchange": "NCCL error: remote process exited or there was a network error\n"}
    fail(project, **old, **race)
    project.run(*flags, code=1)
    fail(project, **old)
    project.run(*flags, code=1)

    project.git("checkout", "-b", "faster-mla")
    project.write("kernel.cu", "")
    project.commit()
    project.run("--stage-list", "CPU-Lint")
    fail(project, **old, **race, mla_decode=TRACEBACK)
    page = project.scratch / "report.html"
    project.run(*flags, "--reuse-test", "--html", page, code=1)
    return page
