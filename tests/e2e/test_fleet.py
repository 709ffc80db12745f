"""--executor fleet and the server's clusters, as far as they need no real cluster."""

import socket

import pytest

import schemas
from harness import H100

LAB = {"name": "lab", "kind": "local", "gpu_types": ["CPU", "H100"]}
HPC = {"name": "hpc", "kind": "slurm", "gpu_types": ["CPU", "H100", "GB200"], "slurm": {"poll_s": 0.1}}
CLOUD = {"name": "cloud", "kind": "kubernetes", "gpu_types": ["A10", "H100"],
         "kubernetes": {"image": "ci:1", "node_selectors": {"H100": {"gpu": "h100"}}}}
HERE = f"lab on {socket.gethostname()}"


@pytest.fixture(autouse=True)
def clusters_are_down(project):
    """Stand-ins, so that no real cluster is ever asked."""
    for name in ("sbatch", "squeue", "scancel", "sinfo", "scontrol", "kubectl", "ssh"):
        project.script(project.scratch / "bin" / name, 'echo "Unable to contact the controller" >&2; exit 1')


def fleet(project, *words, **keys):
    return project.run("--executor", "fleet", *words, **keys)


def places(result):
    return {name: test["attempts"][-1]["place"] for name, test in result.tests.items()}


def check(project, bot, code):
    config = bot.server.write_config()
    return project.proctor("serve", "--config", config, "--check", code=code, **bot.server.env).err


def test_plan_shows_where_each_stage_would_go(project):
    project.config(clusters=[LAB, CLOUD, HPC])
    for name in ("H100-A", "B200-A", "H100-2_Nodes-2_GPUs-A", "A10-2_Nodes-2_GPUs-A"):
        project.stage(name, "true")
    words = ["plan", "--executor", "fleet", "--add-multi-gpu-test"]
    text = project.proctor(*words).out
    assert "lab, then cloud, then hpc" in text
    assert "B200-A will not run: no cluster has B200; add it to the gpu_types of one.\n" in text
    assert "A10-2_Nodes-2_GPUs-A will not run: no cluster can run it (cloud: " in text
    plan = project.proctor(*words, "--json").json
    assert [stage["clusters"] for stage in plan["stages"]] == [["lab", "cloud", "hpc"], [], ["hpc"], []]
    assert not schemas.violations(schemas.closed(schemas.load("output/plan")), plan)


def test_planning_refuses_an_executor_that_cannot_work(project):
    project.config(kubernetes={"image": "ci:1"})
    project.stage("H100-2_Nodes-2_GPUs-A", "true")
    assert "--executor fleet has no cluster" in project.proctor("plan", "--executor", "fleet", code=2).err
    for command in ("plan", "run"):
        refused = project.proctor(command, "--executor", "kubernetes", "--add-multi-gpu-test", code=2)
        assert "the stage 'H100-2_Nodes-2_GPUs-A' cannot run on Kubernetes: " in refused.err


@pytest.mark.parametrize("clusters", [[LAB], [LAB, HPC], [HPC, LAB]], ids=["alone", "first", "after-one-that-is-down"])
def test_this_machine_gives_each_gpu_to_one_test_at_a_time(project, clusters):
    project.config(clusters=clusters)
    project.gpus(H100)
    project.script("alone", 'mkdir "$S/busy" && sleep 0.1 && rmdir "$S/busy"')
    project.stage("CPU-Build", run="true")
    project.stage("H100-A", "./alone 1", "./alone 2", needs="CPU-Build")
    project.stage("H100-B", "./alone 3", needs="CPU-Build")
    assert list(places(fleet(project)).values()) == [HERE] * 4


def test_a_stage_that_this_machine_lacks_the_gpus_for_has_the_reason(project):
    project.config(clusters=[LAB])
    project.stage("H100-A", "true")
    reason = fleet(project, code=3).tests["true"]["reason"]
    assert reason == "no cluster can run it (lab: needs 1 x H100; this machine has no GPU)"


@pytest.mark.parametrize("words", [["run"], ["waive", "verify"]], ids=" ".join)
def test_a_stage_that_planning_refuses_is_not_submitted(project, words):
    project.script(project.scratch / "bin/sbatch", 'echo asked >> "$S/sbatch"; exit 1')
    project.stage("H100-A", "true", "echo", image="ci:1")
    project.write("waives/waives.txt", "echo SKIP (https://bugs.example/1)\n")
    result = project.finish(project.start(*words, "--executor", "slurm"))
    assert result.code != 0 and "container" in result.out + result.err, result
    assert not project.noted("sbatch")


def test_a_pass_is_reused_only_with_the_same_clusters_and_not_from_declared_gpus(project):
    def runs(*words):
        before = len(project.noted("ran"))
        fleet(project, "--reuse-test", *words)
        return len(project.noted("ran")) - before

    project.config(clusters=[LAB])
    project.script("note", 'echo x >> "$S/ran"')
    project.stage("H100-A", "./note", inputs={"only": ["note"]})
    project.commit()
    assert runs("--inventory", project.inventory(1)) == 1
    project.gpus(H100)
    assert [runs(), runs()] == [1, 0]
    assert "1 test would be reused" in project.proctor("plan", "--executor", "fleet", "--reuse-test").out
    project.config(clusters=[LAB, HPC])
    assert runs() == 1


def test_check_tries_every_cluster_and_the_wrapper(project, bot):
    project.commit()
    bot.server.config.update(executor="fleet", clusters=[LAB, HPC, CLOUD], agents={"aarch64": "missing"},
                             tests={"wrapper": ["/no/such/container"]})
    said = check(project, bot, 1)
    for line in ("lab: this machine has its GPU types: it lists H100, and this machine has no GPU", "hpc: ", "cloud: ",
                 "tests can be confined", "the agent for aarch64"):
        assert "failed: " + line in said
    assert "Unable to contact the controller" in said


def test_the_server_takes_clusters_and_new_images_only_from_its_operator(project, bot):
    bot.server.config.update(executor="fleet", clusters=[{**LAB, "gpu_types": ["CPU"]}], stage_images=["allowed/*"])
    project.stage("CPU-A", "./note a", image="merged:1")
    bot.open(lambda: project.config(clusters=[HPC])).say("/bot run")
    assert bot.state() == "success"
    bot.open(lambda: project.stage("CPU-A", "./note b", image="allowed/ci:2")).say("/bot run")
    reply = bot.open(lambda: project.stage("CPU-A", "./note c", image="other:1")).say("/bot run")
    assert "the target branch does not use the image 'other:1'" in reply
    assert set(project.noted("ran")) == {"a", "b"}


def test_a_stage_goes_on_to_the_next_cluster_when_this_machine_stays_full(project):
    project.config(clusters=[{**LAB, "spill_after_s": 0.2}, HPC])
    project.script(project.scratch / "bin/sbatch", 'touch "$S/asked"; exit 1')
    project.script("hold", 'until test -e "$S/asked"; do sleep 0.02; done')
    project.stage("CPU-A", "./hold 1", "./hold 2")
    result = fleet(project, "-j", 1)
    assert "CPU-A: lab is full, so hpc is asked too" in result.json["notices"]
    assert list(places(result).values()) == [HERE] * 2


def test_a_stage_ends_when_this_machine_has_lost_its_gpu_and_the_next_cluster_is_down(project):
    project.config(clusters=[LAB, HPC])
    project.gpus(H100)
    project.script("use", 'echo lost=yes > "$S/gpu.0"; exit 1')
    project.stage("H100-A", "./use")
    result = fleet(project, code=3)
    assert result.tests["./use"]["reason"].startswith("lab: too few GPUs are left for it (it is lost")
    assert result.json["retired_gpus"][0]["place"] == HERE
