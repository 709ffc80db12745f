"""A stage's image. The container commands are stand-ins: env, and the real srun with options that it knows."""

import shutil


def test_an_image_is_refused_without_a_container_command(project):
    project.stage("H100-X", "true", image="ci:1")
    result = project.finish(project.launch())
    assert result.code != 0 and "set slurm.container" in result.out + result.err and not project.jobs()
    shell = project.finish(project.start("run", "--executor", "slurm", "--debug", "--stage-list", "H100-X"), "true\n")
    assert shell.code != 0 and "set slurm.container" in shell.err


def test_only_stages_with_an_image_run_in_a_container_and_another_image_is_not_reused(project):
    project.slurm(container=["env", "IMAGE={image}", "SEEN={workspace}:{journals}"])
    project.script("look", """
        echo "$1 $IMAGE" >> $S/seen
        case $SEEN in "" | $PWD:$PWD/.proctor-jobs/*) ;; *) false; esac""")
    project.stage("H100-Plain", "./look plain")
    project.stage("H100-X", "./look boxed", image="ci:1")
    project.commit()
    project.run()
    project.stage("H100-X", "./look boxed", image="ci:2")
    project.commit()
    assert project.run("--reuse-test").outcomes["./look boxed"] == "passed"
    assert set(project.noted("seen")) == {"plain ", "boxed ci:1", "boxed ci:2"}


def test_a_pass_in_the_latest_image_is_not_reused(project):
    project.slurm(container=["env", "IMAGE={image}"])
    project.stage("H100-X", "true pinned", image="ci:1")
    project.stage("H100-Y", "true moving", image="ci:latest")
    project.commit()
    project.run()
    assert project.run("--reuse-test").outcomes == {"true pinned": "reused", "true moving": "passed"}


def test_a_container_that_srun_starts_needs_no_second_srun(project):
    project.slurm(container=[shutil.which("srun"), "--export=ALL,IMAGE={image}"], image="ci:1")
    project.script("look", 'echo "$IMAGE ${PROCTOR_RANK-}" >> $S/seen')
    project.stage("H100-2_GPUs-2_Nodes-Ranks", "./look ranks", timeout_s=30)
    project.stage("H100-2_GPUs-2_Nodes-Once", "./look once", timeout_s=30, tasks="once", inputs={"probe": ["./look"]})
    project.commit()
    project.run("--add-multi-gpu-test")
    assert sorted(project.noted("seen")) == ["ci:1 "] * 3 + ["ci:1 0", "ci:1 1"]
