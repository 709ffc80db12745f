"""Runs clang-tidy on every C++ file of a build folder, in parallel.

A file is passed over when it was clean before with the same checks, the same tool, the same flags
and the same text in every file that it includes.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "proctor-tidy"
# With delayed parsing, a template is checked only if it is used. Most templates in the libraries' headers are not.
EXTRA_FLAGS = ["-Wno-unknown-warning-option", "-Wno-unused-command-line-argument", "-fdelayed-template-parsing"]


def fingerprint(entry: dict[str, str], tool_version: bytes) -> str:
    words = shlex.split(entry["command"])
    output = words.index("-o")
    del words[output:output + 2]
    rule = subprocess.run([*words, "-M"], cwd=entry["directory"], capture_output=True, text=True)
    included = shlex.split(rule.stdout.replace("\\\n", " "))[1:]
    if not included:
        return ""
    digest = hashlib.sha256(tool_version + " ".join(words).replace(str(ROOT), "").encode())
    for path in [*sorted(ROOT.glob("*/.clang-tidy")), ROOT / ".clang-tidy", *included]:
        digest.update(Path(entry["directory"], path).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def main(tool: str, build: str) -> int:
    version = subprocess.run([tool, "--version"], capture_output=True, check=True).stdout
    commands = json.loads(Path(build, "compile_commands.json").read_text())
    entries = {entry["file"]: entry for entry in commands if not entry["file"].endswith(".cu")}
    CACHE.mkdir(parents=True, exist_ok=True)

    def is_clean(entry: dict[str, str]) -> bool:
        key = fingerprint(entry, version)
        if key and (CACHE / key).exists():
            return True
        result = subprocess.run(
            [tool, "-p", build, "--quiet", *(f"--extra-arg={flag}" for flag in EXTRA_FLAGS), entry["file"]],
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        elif key:
            (CACHE / key).touch()
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(is_clean, entries.values()))
    print(f"clang-tidy: {sum(results)} of {len(results)} translation units are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
