"""Shell completion, tested by typing into real shells, and the manual page."""

import os
import pty
import re
import select
import signal
import subprocess

import pytest

from components import need_programs
from harness import BUILD, PATIENCE_S

SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], "source <(proctor completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source <(proctor completion zsh)"),
    "zsh from fpath": (
        ["zsh", "-f", "-i"],
        "proctor completion zsh >$S/_proctor; fpath=($S $fpath); autoload compinit; compinit -u -D",
    ),
    "fish": (["fish", "--no-config", "-i"], "proctor completion fish | source"),
}
# Maps the text that is typed before the Tab key to the arguments that proctor then receives.
LINES = {
    "hist": ["history"],
    "waive ver": ["waive", "verify"],
    "run --disable-f": ["run", "--disable-fail-fast"],
    "run --executor s": ["run", "--executor", "slurm"],
    "plan --format=g": ["plan", "--format=github-matrix"],
    "check --format g": ["check", "--format", "github"],
    "waive list --marker X": ["waive", "list", "--marker", "XFAIL"],
    "run --stage-list A10-X,B2": ["run", "--stage-list", "A10-X,B200-X"],
    "run --stage-list=B2": ["run", "--stage-list=B200-X"],
    "run --stage-list CPU-O": ["run", "--stage-list", "CPU-Odd[1]"],
    "run --inventory proctor.y": ["run", "--inventory", "proctor.yml"],
    "run --junit=proctor.y": ["run", "--junit=proctor.yml"],
    "why t.py::TestM::test_l": ["why", "t.py::TestM::test_long[a b*-'c']"],
    "why 't.py::TestM::test_l": ["why", "t.py::TestM::test_long[a b*-'c']"],
    "run --test t.py::test_s": ["run", "--test", "t.py::test_short[\\xe9]"],
    "run --exclude-test=./k": ["run", "--exclude-test=./kernel --size 4"],
    "history ./kernel\\ --s": ["history", "./kernel --size 4"],
    "help waive ver": ["help", "waive", "verify"],
    "-C test_l": ["-C", "test_lists"],
    "-C other\\ one plan --extra-stage G": ["-C", "other one", "plan", "--extra-stage", "GB10-X"],
}


@pytest.fixture
def staged(project):
    project.stage("A10-X", "true", shards=2, backend="cpp")
    project.stage("B200-X", "./kernel --size 4", "t.py::TestM::test_long[a b*-'c']", "t.py::test_short[\\xe9]")
    project.write("stages/odd.yml", 'stages: [{name: "CPU-Odd[1]", run: make}]')
    project.write("other one/stages/ci.yml", "stages: [{name: GB10-X, run: make}]")
    return project


def completions(project, *words):
    kind, *lines = project.proctor("__complete", *words).out.splitlines()
    return [line.partition("\t")[0] for line in lines] if kind == "words" else kind


def help_of(project, command):
    """Returns the subcommands and the flags that --help lists."""
    text = project.proctor(*command, "--help").out.partition("Examples:")[0]
    options, _, commands = text.partition("Subcommands:")
    flags = [flag for names in re.findall(r"^  (--?\w\S*)", options, re.M) for flag in names.split(",")]
    return re.findall(r"^  (\w+)", commands, re.M), flags


def all_commands(project, command=()):
    inner, flags = help_of(project, command)
    yield command, inner, flags
    for name in inner:
        yield from all_commands(project, (*command, name))


def test_completion_offers_what_the_help_names(project):
    commands = list(all_commands(project))
    assert len(commands) > 20
    for command, inner, flags in commands:
        if inner:
            assert completions(project, *command, "") == sorted(inner)
        if not inner or not command:
            assert set(completions(project, *command, "-")) == set(flags) - {"-h"}, command


def test_completed_values_come_from_the_project(staged):
    assert completions(staged, "run", "--stage-list", "A") == ["A10-X", "A10-X-1", "A10-X-2"]
    assert completions(staged, "run", "--gpu-type", "") == ["A10", "B200", "CPU"]
    assert completions(staged, "run", "--test-backend", "") == ["cpp"]
    assert completions(staged, "list", "--context", "") == completions(staged, "run", "--list", "") == [
        "A10-X", "B200-X"]
    assert completions(staged, "waive", "add", "t", "--on", "A") == ["A10", "A10-X-1", "A10-X-2"]
    assert completions(staged, "show", "") == ["last"]
    assert completions(staged, "run", "--reuse-test", "--he") == ["--help", "--here"]
    assert completions(staged, "waive", "merge", "a", "") == "files"
    assert completions(staged, "nonsense", "") == []
    assert completions(staged, "run", "--test", "tr") == completions(staged, "waive", "add", "tr") == ["true"]
    assert completions(staged, "why", "stages/o") == "files"
    assert completions(staged, "-C", "/nowhere", "run", "--stage-list", "") == []
    assert not (staged.root / ".proctor").exists()


def type_into(project, shell, lines):
    """Types each line after the previous one has run, because a busy shell does not complete on Tab."""
    words, setup = SHELLS[shell]
    recorder = f'case $1 in __complete|completion) exec {BUILD}/proctor "$@";; esac; printf "%s|" "$@" >>$S/typed'
    project.script(project.scratch / "bin/proctor", recorder + "; echo >>$S/typed")
    env = {**project.env, "HOME": str(project.scratch), "TERM": "dumb" if shell == "fish" else "vt100"}
    pid, terminal = pty.fork()
    if pid == 0:
        try:
            os.chdir(project.root)
            os.execvpe(words[0], words, env)
        finally:
            os._exit(127)

    def await_text(text):
        seen = b""
        while text not in seen:
            assert select.select([terminal], [], [], PATIENCE_S)[0], seen
            seen += os.read(terminal, 4096)

    prompt = {"fish": "function fish_prompt; printf 'rea%sy>' d; end"}.get(shell, "PS1=rea'd'y'>'")
    try:
        os.write(terminal, f"{setup}; {prompt}\n".encode())
        await_text(b"ready>")
        for count, line in enumerate(lines, 1):
            os.write(terminal, f"proctor {line}\t\n".encode())
            while len(project.noted("typed")) < count:
                await_text(b"ready>")
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)
    return [line.split("|")[:-1] for line in project.noted("typed")]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_the_word(staged, shell):
    need_programs(shell.split()[0])
    typed = [[word.rstrip("/") for word in line] for line in type_into(staged, shell, LINES)]
    assert typed == list(LINES.values())


def test_an_unknown_shell_is_refused(project):
    assert "choose bash, zsh or fish" in project.proctor("completion", "csh", code=2).err


def test_the_manual_page_renders_cleanly_and_holds_every_option(project):
    need_programs("groff")
    page = project.proctor("manual", cwd=project.scratch).out
    groff = ["groff", "-man", "-Tutf8", "-ww", "-P-cbou"]
    rendered = subprocess.run(groff, input=page, capture_output=True, encoding="utf-8", check=True)
    assert rendered.stderr == "" and project.proctor("--version").out.strip() in rendered.stdout
    sections = re.split(r"^   proctor ", rendered.stdout, flags=re.M)[1:]
    by_command = {re.match(r"[a-z]+( [a-z]+)?", section)[0]: section for section in sections}
    for command, inner, flags in all_commands(project):
        if not inner:
            named = set(re.findall(r"-[-\w]+", by_command[" ".join(command)]))
            assert set(flags) - {"-h", "--help", "-C"} <= named, command
