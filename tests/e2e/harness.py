"""A temporary project, with functions that run proctor in it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PROCTOR_BUILD", ROOT / "build"))
PROCTOR = BUILD / "proctor"
PATIENCE_S = 90
H100 = "NVIDIA H100 80GB HBM3"


def wait_until(condition, pause_s=0.01):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "timed out waiting for the condition"
        time.sleep(pause_s)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Result:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    def __repr__(self):
        return f"exit {self.code}\n{self.out}\n{self.err}"

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def tests(self):
        return {test["id"]: test for stage in self.json["stages"] for test in stage["tests"]}

    @property
    def outcomes(self):
        return {name: test["outcome"] for name, test in self.tests.items()}

    @property
    def verdicts(self):
        return {stage["name"]: stage["verdict"] for stage in self.json["stages"]}

    def cases(self, test):
        return {case["id"].rpartition("::")[2]: case["outcome"] for case in self.tests[test]["cases"]}

    def log(self, test, attempt=-1):
        return Path(self.tests[test]["attempts"][attempt]["log"]).read_text(errors="replace")


class Project:
    def __init__(self, folder):
        self.root = folder / "project"
        self.scratch = folder / "scratch"  # outside the sources; tests find it in $S
        self.root.mkdir()
        self.scratch.mkdir()
        self.started = []
        unwanted = ("PROCTOR_", "CUDA_", "PYTEST_", "GIT_", "NO_COLOR", "GITHUB_", "CI_JOB_URL", "BUILD_URL",
                    "BUILDKITE_", "CIRCLE_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        self.env.update(
            S=str(self.scratch),
            PATH=f"{self.scratch}/bin:{os.environ['PATH']}",
            PROCTOR_GPU_LOCKS=str(folder / "locks"),
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
            no_proxy="*",
        )
        self.write("proctor.yml", "")
        self.gpus()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def script(self, name, body):
        path = self.write(name, "#!/bin/sh\n" + textwrap.dedent(body) + "\n")
        path.chmod(0o755)
        return path

    def config(self, **keys):
        self.write("proctor.yml", json.dumps(keys))

    def stage(self, name, *entries, **keys):
        """Adds a stage after the others, with a list of its own unless it is a step."""
        if "run" not in keys:
            self.write(f"test_lists/{name}.txt", "".join(f"{entry}\n" for entry in entries).encode())
            keys["list"] = name
        earlier = sorted(self.root.glob("stages/*.yml"))
        same = [path.name for path in earlier if path.name.endswith(f"-{name}.yml")]
        file = same[0] if same else f"{len(earlier):02}-{name}.yml"
        self.write(f"stages/{file}", json.dumps({"version": 1, "stages": [{"name": name, **keys}]}))

    def use_pytest(self, *words, **keys):
        python = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
        runner = {"match": "*", "kind": "pytest", "dir": "tests", "command": [python, "-m", "pytest", *words]}
        self.config(runners=[runner], **keys)

    def gpus(self, *names, memory="81559"):
        """Puts a stand-in for nvidia-smi first on PATH, so that the real one never runs."""
        rows = [{"name": name, "memory.total": memory} for name in names]
        (self.scratch / "gpus.json").write_text(json.dumps(rows))
        stand_in = Path(__file__).with_name("fake_nvidia_smi.py")
        self.script(self.scratch / "bin/nvidia-smi", f'exec {sys.executable} -S {stand_in} "$@"')

    def inventory(self, count, name=H100):
        return str(self.write(self.scratch / "inventory.yml", f"gpus: [{{name: {name}, count: {count}}}]"))

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        identity += ["-c", "commit.gpgsign=false"]
        done = subprocess.run(["git", *identity, *words], cwd=self.root, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode().strip()

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "change")

    def start(self, *words, cwd=None, **env):
        process = subprocess.Popen(
            [PROCTOR, *map(str, words)],
            cwd=cwd or self.root,
            env={**self.env, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def finish(self, process, typed="", timeout=PATIENCE_S):
        out, err = process.communicate(typed, timeout=timeout)
        return Result(process.returncode, out, err)

    def proctor(self, *words, code=0, **keys):
        result = self.finish(self.start(*words, **keys))
        assert result.code == code, result
        return result

    def run(self, *words, **keys):
        return self.proctor("run", "--json", *words, **keys)

    def noted(self, name):
        """Returns the lines that the project's tests have written to $S/name."""
        path = self.scratch / name
        return path.read_text().splitlines() if path.exists() else []

    def await_note(self, name):
        wait_until(lambda: self.noted(name))
        return self.noted(name)[0]

    def stop(self):
        for process in self.started:
            process.kill()
            process.wait()
