import signal

from harness import wait_until


def test_a_probe_runs_on_a_node_through_the_stages_wrapper(project):
    project.script("probe", 'echo "$SLURM_JOB_NAME $WRAPPED $OWN" >> $S/probed; cat $S/version')
    project.stage("H100-X", "true", env={"OWN": "own"}, slurm={"wrapper": ["env", "WRAPPED=wrapped"]},
                  inputs={"probe": ["./probe"]})
    project.write(project.scratch / "version", "1")
    project.commit()
    project.run()
    assert project.noted("probed") == ["proctor-probe wrapped own"] * 2  # before the tests, and after them
    assert project.run("--reuse-test").outcomes == {"true": "reused"}
    project.write(project.scratch / "version", "2")
    assert project.run("--reuse-test").outcomes == {"true": "passed"}


def test_an_interrupted_run_withdraws_its_waiting_probe(project):
    project.stage("CPU-X", "true", slurm={"options": ["--begin=now+600"]}, inputs={"probe": ["true"]})
    project.commit()
    process = project.launch()
    wait_until(project.cluster.queue)
    process.send_signal(signal.SIGTERM)
    project.finish(process)
    wait_until(lambda: not project.cluster.queue())
