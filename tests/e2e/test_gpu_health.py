import json
import os
import select
import shutil
import signal
import subprocess

import pytest
from harness import H100, is_running, wait_until

NOTE_GPU = "echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER >> $S/granted"
LOST = "Unable to determine the device handle for GPU1"


def driver(project, **keys):
    (project.scratch / "driver.json").write_text(json.dumps(keys))


def change_gpu(project, index, line):
    (project.scratch / f"gpu.{index}").write_text(line)


def notices(result):
    return "\n".join(result.json.get("notices", []))


def test_a_sick_gpu_is_named_and_never_handed_out(project):
    project.gpus(*[H100] * 4)
    driver(project, unknown=["gpu_recovery_action", "addressing_mode"])
    change_gpu(project, 0, "ecc.errors.uncorrected.volatile.total=2")
    change_gpu(project, 1, "lost=yes")
    change_gpu(project, 2, "pstate=[GPU requires reset]")
    project.script("use", NOTE_GPU)
    project.stage("H100-X", "./use 1", "./use 2")
    project.stage("H100-2_GPUs-X", "./use wide")
    result = project.run("--here", "--add-multi-gpu-test")
    assert project.noted("granted") == ["GPU-3f PCI_BUS_ID"] * 2 and result.json["not_here"] == ["H100-2_GPUs-X"]
    for text in (LOST, f"GPU 0 ({H100}) is not used: it has 2 uncorrectable ECC errors", "it needs a reset"):
        assert text in result.err and text in result.json["inventory"]["trouble"]


@pytest.mark.parametrize("words", [["--list", "AllGPUs-X"], []])
def test_a_check_of_the_node_needs_every_gpu(project, words):
    project.gpus(H100, H100)
    project.stage("AllGPUs-X", "true", gpu="all")
    change_gpu(project, 1, "lost=yes")
    assert LOST in project.run(*words, code=3).tests["true"]["reason"]
    project.run(*words, CUDA_VISIBLE_DEVICES="0")
    project.script(project.scratch / "bin/nvidia-smi", "echo Driver/library version mismatch; exit 18")
    assert "version mismatch" in project.run(*words, code=3).tests["true"]["reason"]
    project.run(*words, CUDA_VISIBLE_DEVICES="")


def test_a_hanging_nvidia_smi_delays_no_test(project):
    project.gpus(H100)
    (project.scratch / "bin/nvidia-smi").rename(project.scratch / "bin/quick")
    project.script(project.scratch / "bin/nvidia-smi", """
        test -e $S/granted || exec quick "$@"
        echo $$ >> $S/hanging; exec sleep 600""")
    project.script("use", NOTE_GPU + "; test $1 != 4 || for pid in $(cat $S/hanging); do kill -0 $pid || exit; done")
    project.stage("H100-X", *[f"./use {n}" for n in range(5)])
    project.run()
    assert project.noted("hanging") and not any(map(is_running, project.noted("hanging")))


def test_memory_without_a_listed_process_makes_a_gpu_busy(project):
    project.config(gpu_release_s=0.1)
    project.gpus(H100)
    change_gpu(project, 0, "memory.used=40000")
    project.stage("H100-X", "true")
    assert "while an unlisted process with 40000 MiB uses it" in project.run(code=3).tests["true"]["reason"]
    project.config(share_gpus_with=["unlisted"])
    project.run()


def test_indices_are_always_in_the_order_of_nvidia_smi(project):
    project.gpus("NVIDIA A10", H100, H100)
    project.script("use", NOTE_GPU)
    project.stage("H100-X", "./use", env={"CUDA_DEVICE_ORDER": "FASTEST_FIRST"})
    inherited = project.run(CUDA_VISIBLE_DEVICES="2", CUDA_DEVICE_ORDER="FASTEST_FIRST")
    assert "is read with nvidia-smi's numbers" in inherited.err
    project.config(gpu_ids="index")
    project.run(CUDA_VISIBLE_DEVICES="GPU-1f")
    assert project.noted("granted") == ["2 PCI_BUS_ID", "1 PCI_BUS_ID"]
    project.config(gpu_ids="indices")
    assert "unknown value 'indices' of 'gpu_ids'" in project.run(code=2).err


def test_no_index_is_passed_that_a_lost_gpu_may_have_shifted(project):
    project.gpus(H100, H100, H100)
    change_gpu(project, 1, "lost=yes")
    project.script("use", NOTE_GPU)
    project.stage("H100-2_GPUs-X", "./use")
    project.run("--add-multi-gpu-test", CUDA_VISIBLE_DEVICES="0,1,2")
    assert project.noted("granted") == ["GPU-0f,GPU-2f PCI_BUS_ID"]
    project.config(gpu_ids="index")
    assert "the GPUs after GPU 1 are not used" in project.run("--add-multi-gpu-test", code=3).tests["./use"]["reason"]


def test_a_pass_with_indices_is_not_reused_with_uuids(project):
    project.gpus(H100)
    project.config(gpu_ids="index")
    project.stage("H100-X", "sh -c 'test $CUDA_VISIBLE_DEVICES = 0'")
    project.commit()
    project.run()
    assert set(project.run("--reuse-test").outcomes.values()) == {"reused"}
    project.config()
    project.run("--reuse-test", code=1)


def await_refusal(run):
    seen = bytearray()

    def is_refused():
        for pipe in select.select([run.stdout, run.stderr], [], [], 0)[0]:
            seen.extend(os.read(pipe.fileno(), 4096))
        return b"GPU 0 is held by another proctor run" in seen

    wait_until(is_refused)


def test_deleting_the_lock_files_does_not_free_a_gpu(project):
    project.script("use", """
        mkdir $S/busy || exit; echo >> $S/started
        until test -e $S/go; do sleep 0.02; done; rmdir $S/busy""")
    project.stage("H100-X", "./use")
    words = ["run", "--inventory", project.inventory(1)]
    first = project.start(*words)
    project.await_note("started")
    first.send_signal(signal.SIGSTOP)  # so that it cannot make the files again
    shutil.rmtree(project.env["PROCTOR_GPU_LOCKS"])
    second = project.start(*words)
    await_refusal(second)
    first.send_signal(signal.SIGCONT)
    (project.scratch / "go").touch()
    assert [project.finish(run).code for run in (first, second)] == [0, 0]


def start_lingering_test(project, stage):
    """Its processes: one that keeps only the variable, one that keeps only the descriptor, and the test itself."""
    project.script("linger", """
        test -e $S/pids && exit
        (bash -c 'exec 97>&- sleep 600' & echo $! > $S/list)
        (setsid env -i sleep 600 & echo $! >> $S/list)
        echo $PROCTOR_OWNER > $S/mark; echo $$ >> $S/list; echo $PPID > $S/agent; mv $S/list $S/pids; exec sleep 600""")
    project.stage(stage, "./linger")
    run = project.start("run", "--inventory", project.inventory(1))
    project.await_note("pids")
    return run, int(project.await_note("agent")), project.noted("pids")


@pytest.mark.parametrize("stage", ["H100-X", "CPU-X"])
def test_the_next_run_ends_what_outlived_a_controller_and_its_agent(project, stage):
    run, agent, pids = start_lingering_test(project, stage)
    copier = subprocess.Popen(["sleep", "600"], env={**project.env, "PROCTOR_OWNER": project.await_note("mark")})
    project.started.append(copier)
    run.send_signal(signal.SIGSTOP)
    os.kill(agent, signal.SIGKILL)
    wait_until(lambda: not is_running(agent))
    project.stage("CPU-Other", "true")
    project.run("--stage-list", "CPU-Other")
    assert all(map(is_running, pids)), "their controller is still there"
    run.kill()
    run.wait()
    project.run("--stage-list", "CPU-Other", PROCTOR_GPU_LOCKS=str(project.scratch / "elsewhere"))
    assert all(map(is_running, pids))
    shutil.rmtree(project.env["PROCTOR_GPU_LOCKS"], ignore_errors=True)
    result = project.run("--inventory", project.inventory(1))
    assert "ended what a killed run had left running: sleep 600 (pid" in notices(result)
    assert not any(map(is_running, pids)) and copier.poll() is None


def test_a_waiting_run_ends_the_orphan_that_holds_its_gpu(project):
    run, agent, pids = start_lingering_test(project, "H100-X")
    waiting = project.start("run", "--inventory", project.inventory(1))
    await_refusal(waiting)
    assert all(map(is_running, pids))
    run.send_signal(signal.SIGSTOP)
    os.kill(agent, signal.SIGKILL)
    run.kill()
    assert project.finish(waiting).code == 0 and not any(map(is_running, pids))
