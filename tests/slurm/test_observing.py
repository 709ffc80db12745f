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
