"""Transcripts of what Proctor prints and posts, compared with the files in tests/golden.

Only what differs between two correct runs is masked. A measured time is masked where it stands, so that a time
limit or an estimate from a file is still compared.
"""

import difflib
import json
import os
import pty
import re
import shlex
import subprocess
import sys
import tty

from harness import PATIENCE_S, PROCTOR, ROOT

FOLDER = ROOT / "tests/golden"
GIT_DATE = "2020-01-02T03:04:05Z"

DURATION = r"(?:\d+h \d\dm|\d+m \d\ds|\d+(?:\.\d\d?)?s)"
MEASURED = [
    (rf"(?m)^([a-z][a-z ]{{8}}) +{DURATION}  ", r"\1  <time>  "),
    (rf"(Run (?:\d+|of \d+ jobs) \S+ in |It took |lost:  ){DURATION}", r"\1<time>"),
    (r'( time=")\d+\.\d{3}"', r'\1<seconds>"'),
    (r'("(?:duration_s|started_s|lost_s|gpu_lost_s|held_s|busy_s)": )\d+\.\d+', r"\1<seconds>"),
    (r'("utilisation": )\d\.\d+', r"\1<share>"),
    # Whether a run is long enough to get this line depends on the machine.
    (r"(?m)^GPUs \d+% busy: .*\n\n", ""),
    (r'("started": "|kept until )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ', r"\1<utc>"),
    (r'("fingerprint": ")[0-9a-f]{32}', r"\1<fingerprint>"),
    (r'("uid": ")[0-9a-f]+', r"\1<uid>"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d\b", "<date and time >"),
]


def make_repeatable(project):
    """Makes the project's commits the same on every machine, and gives it a `python3` that has pytest."""
    project.env.update(GIT_AUTHOR_DATE=GIT_DATE, GIT_COMMITTER_DATE=GIT_DATE, GIT_CONFIG_GLOBAL=os.devnull,
                       GIT_CONFIG_NOSYSTEM="1", TZ="UTC", LC_ALL="C.UTF-8", TERM="xterm", COLUMNS="80",
                       PYTHONDONTWRITEBYTECODE="1")
    project.script(project.scratch / "bin/python3", f'exec {sys.executable} "$@"')
    return project


def compare(name, text):
    path = FOLDER / f"{name}.txt"
    if os.environ.get("PROCTOR_UPDATE_GOLDEN") == "1":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    shown = str(path.relative_to(ROOT))
    if not path.exists():
        raise AssertionError(f"{shown} is missing. `./dev golden` writes it.")
    expected = path.read_bytes().decode()
    if text != expected:
        diff = difflib.unified_diff(expected.splitlines(True), text.splitlines(True), shown, "the present output")
        raise AssertionError(f"The output differs from {shown}:\n{''.join(diff)}\n"
                             "If the change is intended, `./dev golden` rewrites the golden files.")


def readable(text):
    """Indents a line of JSON, and keeps the order of its keys."""
    if re.fullmatch(r"\{.*\}\n?", text):
        return "(one line of JSON)\n" + json.dumps(json.loads(text), indent=1, ensure_ascii=False) + "\n"
    return text if text.endswith("\n") or not text else text + "\n(no line end)\n"


def mask_time_columns(text):
    """The width of a table's column of times depends on the times, so the column is replaced as a whole."""
    lines, start, end = [], 0, 0
    for line in text.split("\n"):
        if header := re.match(r" *Run  +Started .* (Time +)\w+$", line):
            start, end = header.span(1)
            line = line[:start] + "Time    " + line[end:]
        elif end and re.match(r" *\d+  ", line):
            cell = re.sub(DURATION, "<time>", line[start:end].strip())
            line = (line[:start] + cell.ljust(8) + line[end:]).rstrip()
        else:
            end = 0
        lines.append(line)
    return "\n".join(lines)


class Transcript:
    """Collects commands with their output. With `stored`, times come from a sample and are compared too."""

    def __init__(self, project, stored=False):
        self.project = project
        self.stored = stored
        self.parts = []
        self.masks = []
        self.forge_showed = {}

    def mask(self, pattern, replacement):
        self.masks.append((pattern, replacement))

    def add(self, title, text):
        self.parts.append(f"--- {title}\n{readable(text)}")

    def heading(self, text):
        self.parts.append(f"\n=== {text}\n")

    def __call__(self, command, **keys):
        result = self.project.finish(self.project.start(*shlex.split(command), **keys))
        self.result(command, result)
        return result

    def result(self, command, result):
        self.heading(f"proctor {command}".strip() + f"  [exit {result.code}]")
        for title, text in (("stderr", result.err), ("stdout", result.out)):
            if text:
                self.add(title, text)

    def both(self, command):
        """Runs a command that changes nothing, for text and for JSON."""
        self(command)
        self(command + " --json")

    def on_terminal(self, command):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        process = subprocess.Popen([PROCTOR, *shlex.split(command)], cwd=self.project.root, env=self.project.env,
                                   stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(65536):
                    shown += chunk
            except OSError:  # Linux reports the end of a terminal's output as an error.
                pass
        self.heading(f"proctor {command}  [exit {process.wait(PATIENCE_S)}]")
        self.add("terminal", shown.decode().replace("\x1b", "\\e"))

    def file(self, name):
        self.add(f"file {name}", (self.project.root / name).read_text())

    def deliveries(self, requests):
        for request in requests:
            names = ("Content-Type", "X-Proctor-Event", "X-Proctor-Delivery", "X-Proctor-Signature-256")
            headers = "".join(f"{name}: {request.headers[name]}\n" for name in names if name in request.headers)
            self.add("webhook headers", re.sub(r"sha256=[0-9a-f]{64}", "sha256=<signature>", headers))
            self.add("webhook body", request.raw.decode())

    def forge(self, forge):
        """Adds the bot's comments and the commit statuses that are new or changed since the last call.

        The bot may skip a state that is replaced before it is delivered, so only the present one is taken.
        """
        with forge.lock:
            comments = [comment for comment in forge.comments.values() if comment["user"]["login"] == "bot"]
            statuses = {(status["sha"], status["context"]): status for status in forge.statuses}
        shown = {}
        for pull in sorted({comment["pull"] for comment in comments}):
            for number, comment in enumerate((comment for comment in comments if comment["pull"] == pull), 1):
                shown[f"comment {number} on pull request {pull}"] = re.sub(
                    r"(?<=<!-- proctor-failures )(\d+) \S.* -->", r"\1 <hidden> -->", comment["body"])
        order = self.commits()
        for commit, context in sorted(statuses, key=lambda key: (order.index(key[0]), key[1])):
            fields = statuses[commit, context].items()
            shown[f"status {context} of {commit}"] = "".join(
                f"{name}: {value}\n" for name, value in sorted(fields) if name not in ("sha", "context"))
        for title, text in shown.items():
            if self.forge_showed.get(title) != text:
                self.add(title + (", changed" if title in self.forge_showed else ""), text)
        self.forge_showed = shown

    def commits(self):
        has_git = (self.project.root / ".git").exists()
        return self.project.git("rev-list", "--all", "--topo-order", "--reverse").split() if has_git else []

    def masked(self):
        text = "".join(self.parts).lstrip("\n")
        for pattern, replacement in self.masks:
            text = re.sub(pattern, replacement, text)
        folder = self.project.root.parent
        text = text.replace(str(folder.resolve()), "<tmp>").replace(str(folder), "<tmp>")
        text = text.replace(shlex.quote(str(PROCTOR)), "<proctor>")
        text = text.replace(f"On `{os.uname().nodename}`", "On `<host>`")
        text = re.sub(r"http://127\.0\.0\.1:\d+", "http://127.0.0.1:<port>", text)
        text = re.sub(r"(X-Proctor-Delivery: )[0-9a-f]{16,}", r"\1<token>", text)
        if not self.stored:
            text = mask_time_columns(text)
            for pattern, replacement in MEASURED:
                text = re.sub(pattern, replacement, text)
        # Commits are numbered as they appear. The mask of a short id is as wide as the id, so tables stay aligned.
        shown = sorted((text.index(commit[:7]), commit) for commit in self.commits() if commit[:7] in text)
        for number, (_, commit) in enumerate(shown, 1):
            text = text.replace(commit, f"<commit {number}>").replace(commit[:7], f"<id {number:02}>")
        return text

    def assert_matches(self, name):
        compare(name, self.masked())
