"""Two partitions of one Slurm as a fleet, and what `serve --check` finds out about Slurm."""

from harness import wait_until


def member(name, gpu_type, partition):
    return {"name": name, "kind": "slurm", "gpu_types": gpu_type, "slurm": {"partition": partition}}


def test_a_killed_run_is_resumed_on_each_cluster(project):
    project.slurm({"clusters": [member("big", "H100", "gpu"), member("small", "CPU", "build")]})
    project.script("t", "echo $1 $SLURM_JOB_PARTITION >> $S/ran; until test -e $S/go; do sleep 0.05; done")
    project.stage("H100-X", "./t a")
    project.stage("CPU-X", "./t b")
    controller = project.start("run", "--executor", "fleet")
    wait_until(lambda: len(project.noted("ran")) == 2)
    controller.kill()
    controller.wait()
    (project.scratch / "go").touch()
    result = project.proctor("run", "--json", "--resume", "1")
    assert [test["attempts"][-1]["place"].split()[0] for test in result.tests.values()] == ["big", "small"]
    assert sorted(project.noted("ran")) == ["a gpu", "b build"]


def test_check_tries_the_partition_and_runs_the_wrapper_on_a_node(project, bot):
    def check(code):
        config = bot.server.write_config()
        return project.proctor("serve", "--config", config, "--check", code=code, **bot.server.env).err

    project.commit()
    bot.server.config["tests"]["wrapper"] = ["env"]
    assert "ok: Slurm: a test runs there through tests.wrapper (job " in check(0)
    bot.server.config["tests"]["wrapper"] = ["/no/such/container", "{workspace}"]
    [line] = [line for line in check(1).splitlines() if "failed: " in line]
    assert "Slurm: a test runs there through tests.wrapper: " in line and "/no/such/container" in line
    bot.server.config["slurm"]["partition"] = "nosuch"
    assert "invalid partition" in check(1).lower()
    assert not list((bot.server.state / "work").iterdir())
