"""history and flaky on a store of 20 runs and on one of 200, each run with 500 tests, and the bytes of a result."""

import subprocess

from timing import PROCTOR, commit, compare, environment, write

TESTS = 500
RUNS = {"small": 20, "large": 200}
FLAKY = "#!/bin/sh\n[ $(($(od -An -N1 -tu1 /dev/urandom) % 10)) != 0 ] || { echo 'error: connection reset'; exit 1; }\n"


def name(number):
    """The names are as long as TensorRT-LLM's. Thirty tests fail in one attempt of ten."""
    program = "./flaky" if number < 30 else "true"
    return f"{program} accuracy/test_llm_api_pytorch.py::TestModel{number // 20}::test_fp8[tp4-overlap-case{number}]"


def fill_store(folder, runs):
    write(folder, {"proctor.yml": {"retry": {"times": 1}}, "flaky": FLAKY,
                   "stages/s.yml": {"stages": [{"name": "CPU-Tests", "list": "l"}]},
                   "test_lists/l.txt": "".join(name(number) + "\n" for number in range(TESTS))})
    (folder / "flaky").chmod(0o755)
    commit(folder)
    for _ in range(runs):
        done = subprocess.run([PROCTOR, "run", "--disable-fail-fast"], cwd=folder, env=environment(folder),
                              capture_output=True)
        assert done.returncode in (0, 1), done


def measure(folder):
    for size, runs in RUNS.items():
        fill_store(folder / size, runs)
    targets = []
    for words in (["history", name(7)], ["history", "*TestModel3::*"], ["flaky"]):
        print(f"  {' '.join(words)}")
        medians = compare(folder, {size: [PROCTOR, *words, "-C", size] for size in RUNS}, rounds=9)
        targets.append((f"{words[0]} takes at most 3 times as long on the large store",
                        medians["large"] <= 3 * medians["small"]))
    each = (folder / "large/.proctor/store.db").stat().st_size / (RUNS["large"] * TESTS)
    print(f"  {each:.0f} bytes for each result")
    return [*targets, ("a result takes under 500 bytes", each < 500)]
