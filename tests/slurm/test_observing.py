def outcomes_after_a_change(project, **keys):
    project.slurm(config={"inputs": {"observe": True}})
    project.write("a.txt", "")
    project.write("b.txt", "")
    project.stage("CPU-X", "cat a.txt", "cat b.txt", **keys)
    project.commit()
    project.run()
    project.write("a.txt", "changed")
    return project.run("--reuse-test").outcomes


def test_a_test_in_a_job_is_observed(project):
    assert outcomes_after_a_change(project) == {"cat a.txt": "passed", "cat b.txt": "reused"}


def test_a_test_that_srun_starts_depends_on_the_stages_whole_inputs(project):
    outcomes = outcomes_after_a_change(project, slurm={"wrapper": ["srun"]})
    assert outcomes == {"cat a.txt": "passed", "cat b.txt": "passed"}


def test_a_test_with_ranks_on_several_nodes_depends_on_the_stages_whole_inputs(project):
    project.slurm(config={"inputs": {"observe": True}})
    project.write("unused.txt", "")
    project.stage("H100-2_GPUs-2_Nodes-X", "true")
    project.commit()
    assert "its ranks may run on other nodes" in project.run("--add-multi-gpu-test").log("true")
    project.write("unused.txt", "changed")
    assert project.run("--add-multi-gpu-test", "--reuse-test").outcomes == {"true": "passed"}
