"""Follows a page of the manual as a reader would, and compares the output with what the page shows.

A block whose first line is `# PATH` is written to that path. In a `console` block, a line that starts with `$ ` is a
command, and the lines below it are its output. `./dev golden` rewrites the output that differs.
"""

import os
import re
import subprocess

import golden
from harness import BUILD, PATIENCE_S

BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
COMMAND_AND_OUTPUT = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)")


def masked(output):
    for pattern, replacement in golden.MEASURED:
        output = re.sub(pattern, replacement, output)
    return re.sub(r"\b[0-9a-f]{7}\b", "<commit>", output)


class Reader:
    """Carries out a page's blocks in an empty folder, which the page calls /tmp/NAME."""

    def __init__(self, project, name):
        golden.make_repeatable(project)
        self.folder = (project.scratch / name).resolve()
        self.folder.mkdir()
        self.env = {**project.env, "PATH": f"{BUILD.resolve()}:{project.env['PATH']}"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env.update({f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"})
        self.commands = []
        self.status = 0

    def check(self, page):
        followed = BLOCK.sub(self.follow, page.read_text())
        assert self.status == 0
        if os.environ.get("PROCTOR_UPDATE_GOLDEN") == "1":
            page.write_text(followed)
        assert followed == page.read_text(), "If the change is intended, `./dev golden` rewrites the page."

    def follow(self, block):
        """Returns the block with the output that it really has."""
        language, text = block.groups()
        if language != "console" and (name := re.match(r"# (\S+)\n", text)):
            path = self.folder / name[1]
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        else:
            assert language == "console" and text.startswith("$ "), f"this block would not be tested:\n{block[0]}"
            text = COMMAND_AND_OUTPUT.sub(self.run, text)
        return f"```{language}\n{text}```"

    def run(self, match):
        command, shown = match.groups()
        assert self.status == 0 or command == "echo $?", f"the page does not show that `{self.commands[-1]}` fails"
        done = subprocess.run(["sh", "-c", f"(exit {self.status}); {command}"], cwd=self.folder, env=self.env,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              timeout=PATIENCE_S)
        self.commands.append(command)
        self.status = done.returncode
        output = re.sub(r"(?m) +$", "", done.stdout.replace(str(self.folder.parent), "/tmp"))
        return f"$ {command}\n{shown if masked(shown) == masked(output) else output}"
