"""A stage's architecture, on this machine."""

import platform

import pytest

OWN = platform.machine()
OTHER = "aarch64" if OWN == "x86_64" else "x86_64"


@pytest.mark.parametrize("keys", [{"arch": OTHER}, {"facts": {"cpu": OTHER}}])
def test_a_stage_of_another_architecture_is_not_run(project, keys):
    project.script("note", 'echo "$1" >> "$S/ran"')
    project.stage("CPU-Own", "./note own", arch=OWN)
    project.stage("CPU-Other", "./note other", **keys)
    result = project.run(code=3)
    assert result.outcomes == {"./note own": "passed", "./note other": "not_run"}
    assert result.tests["./note other"]["reason"] == f"needs the architecture {OTHER}; this machine is {OWN}"
    assert project.run("--here").json["not_here"] == ["CPU-Other"]
    assert project.noted("ran") == ["own", "own"]


def test_a_name_gives_the_architecture_unless_the_key_overrides_it(project):
    name = f"CPU-{OTHER}-Lint"
    project.stage(name, "true")
    project.run(code=3)
    project.stage(name, "true", arch="any")
    project.run()
    project.stage(name, "true", arch="aarch46")
    assert "unknown architecture 'aarch46'; did you mean 'aarch64'" in project.run(code=2).err
