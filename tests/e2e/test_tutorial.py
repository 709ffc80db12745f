"""Follows docs/tutorial.md as a reader would, and compares the output with what the page shows.

A `python` block whose first line is `# PATH` is written to that path. In a `console` block, a line that starts with
`$ ` is a command, and the lines below it are its output. `./dev golden` rewrites the output that differs.
"""

import os
import re
import subprocess

import golden
from harness import BUILD, PATIENCE_S, ROOT

PAGE = ROOT / "docs/tutorial.md"
FOLDER_IN_PAGE = "/tmp/stats"
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
COMMAND_AND_OUTPUT = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)")


def masked(output):
    for pattern, replacement in golden.MEASURED:
        output = re.sub(pattern, replacement, output)
    return re.sub(r"\b[0-9a-f]{7}\b", "<commit>", output)


class Reader:
    """Carries out the page's blocks in an empty folder, and returns each with the output that it really has."""

    def __init__(self, project):
        self.folder = (project.scratch / "stats").resolve()
        self.folder.mkdir()
        self.env = {**project.env, "PATH": f"{BUILD.resolve()}:{project.env['PATH']}"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env.update({f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"})
        self.commands = []
        self.status = 0

    def follow(self, block):
        language, text = block.groups()
        if language == "python":
            path = self.folder / re.match(r"# (\S+)\n", text)[1]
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
        output = re.sub(r"(?m) +$", "", done.stdout.replace(str(self.folder), FOLDER_IN_PAGE))
        return f"$ {command}\n{shown if masked(shown) == masked(output) else output}"


def test_the_tutorial_shows_the_real_output_of_its_commands(project):
    reader = Reader(golden.make_repeatable(project))
    followed = BLOCK.sub(reader.follow, PAGE.read_text())
    assert "proctor init" in reader.commands and reader.status == 0
    if os.environ.get("PROCTOR_UPDATE_GOLDEN") == "1":
        PAGE.write_text(followed)
    assert followed == PAGE.read_text(), "If the change is intended, `./dev golden` rewrites the page."
