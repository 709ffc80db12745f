"""In a job, the node's architecture counts, not that of the controller."""

import platform

OWN = platform.machine()
OTHER = "aarch64" if OWN == "x86_64" else "x86_64"


def test_a_node_of_another_architecture_runs_no_test(project):
    project.script("note", 'echo "$1" >> "$S/ran"')
    project.slurm(retries=0)
    project.stage("CPU-Own", "./note own", arch=OWN)
    project.stage("CPU-Other", "./note other", arch=OTHER)
    result = project.run("--disable-fail-fast", code=3)
    assert result.outcomes == {"./note own": "passed", "./note other": "not_run"}
    assert f"the stage needs the architecture {OTHER}; this node is {OWN}" in result.tests["./note other"]["reason"]
    assert project.noted("ran") == ["own"]


def test_a_stage_lends_its_hardware_to_a_list(project):
    project.stage("H100-X", "false")
    project.write("test_lists/nightly.txt", "true nightly\n")
    assert "--list needs hardware" in project.run("--list", "nightly", code=2).err
    assert project.run("--list", "nightly", "--stage-list", "H100-X").outcomes == {"true nightly": "passed"}
