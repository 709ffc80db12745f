"""`proctor help`, and the examples in each command's help."""

import re
import shlex

from test_completion import all_commands


def test_help_of_a_command_is_the_same_as_its_flag_and_has_examples_that_parse(project):
    for command, _, _ in all_commands(project):
        text = project.proctor("help", *command, cwd=project.scratch).out
        assert text == project.proctor(*command, "--help").out
        examples = re.findall(r"^  proctor (.*?)(?: [|>] .*)?$", text.partition("Examples:")[2], re.M)
        assert examples, command
        for example in examples:
            # The command line is checked before the project is, and an unknown flag is its last mistake.
            words = shlex.split(example.partition(" -- ")[0])
            [refusal] = project.proctor(*words, "--no-such-flag", code=2).err.splitlines()
            assert "'--no-such-flag'" in refusal, example


def test_help_of_an_unknown_command_suggests_the_nearest(project):
    assert "did you mean 'waive add'?" in project.proctor("help", "waive", "ad", code=2).err
