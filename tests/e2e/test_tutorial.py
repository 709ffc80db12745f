"""docs/tutorial.md, followed as a reader would."""

from harness import ROOT
from manual_page import Reader


def test_the_tutorial_shows_the_real_output_of_its_commands(project):
    reader = Reader(project, "stats")
    reader.check(ROOT / "docs/tutorial.md")
    assert "proctor init" in reader.commands
