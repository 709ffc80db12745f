def test_a_search_runs_its_checkout_on_the_cluster(project):
    project.script("check", 'echo "$SLURM_JOB_ID $PWD" >> $S/ran; [ ! -e bug ]')
    project.stage("CPU-Unit", "./check")
    project.commit()
    project.write("bug", "")
    project.commit()
    found = project.proctor("bisect", "./check", "--good", "HEAD~", "--repeat", 1, "--executor", "slurm", "--json").json
    assert found["culprit"] == project.git("rev-parse", "HEAD")
    jobs, folders = zip(*map(str.split, project.noted("ran")))
    assert len(set(jobs)) == 2 and folders[0].startswith(f"{project.root}/.proctor-jobs/")
    assert list(project.root.glob(".proctor-jobs/*")) == []
