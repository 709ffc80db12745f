import json
import os
import signal
import time

from harness import wait_until
from kubernetes_cluster import IMAGE, NODE_GRACE_S

# The first attempt of test 3 notes its pod and node, and waits for $S/go.
STALL = """
    echo $1 >> $S/ran
    if test $1 = 3 -a ! -e $S/stalled; then
      echo $(hostname) $NODE > $S/stalled
      until test -e $S/go; do sleep 0.2; done
    fi"""
RAN_ONE_AGAIN = ["1", "2", "3", "3", "4"]


def stall(project, name="H100-X", **keys):
    project.script("t", STALL)
    project.stage(name, *[f"./t {n}" for n in (1, 2, 3, 4)], **keys)
    process = project.launch()
    return process, *project.await_note("stalled").split()


def attempts(result, test):
    return [attempt["outcome"] for attempt in result.tests[test]["attempts"]]


def finish_with_one_test_repeated(project, process):
    result = project.finish(process)
    assert result.code == 0, result
    assert project.noted("ran") == RAN_ONE_AGAIN and attempts(result, "./t 3") == ["not_run", "passed"]
    return result


def test_an_eviction_repeats_only_the_running_test(project):
    process, pod, node = stall(project)
    project.cluster.evict(pod)
    result = finish_with_one_test_repeated(project, process)
    assert f"pod {pod} on {node} was evicted (EvictionByEvictionAPI: Eviction API: evicting)" in result.err


def test_a_stopped_node_repeats_only_the_running_test_on_the_other(project):
    process, pod, node = stall(project, "Any", gpu="*")
    project.cluster.stop_node(node)
    stopped = time.monotonic()
    try:
        wait_until(lambda: pod not in project.pod_names(), pause_s=1)
        assert time.monotonic() - stopped < NODE_GRACE_S + 20
        result = finish_with_one_test_repeated(project, process)
    finally:
        project.cluster.resume_node(node)
        project.cluster.await_nodes()
    assert f"a node failed under pod {pod} on {node} (NodeNotReady: " in result.err
    assert not result.tests["./t 4"]["attempts"][0]["place"].endswith(node)


def test_a_broken_connection_and_a_silent_api_repeat_nothing(project):
    project.script(project.scratch / "bin/kubectl", f"""
        test -e $S/down && {{ echo $1 >> $S/refused; echo 'The connection was refused' >&2; exit 1; }}
        case "$*" in *__link*) echo $$ > $S/link;; esac
        exec {project.cluster.dir}/bin/kubectl "$@" """)
    process, _, _ = stall(project)
    (project.scratch / "down").touch()
    os.kill(int(project.noted("link")[0]), signal.SIGKILL)
    (project.scratch / "go").touch()
    wait_until(lambda: {"exec", "get"} <= set(project.noted("refused")))
    (project.scratch / "down").unlink()
    result = project.finish(process)
    assert result.code == 0 and project.noted("ran") == ["1", "2", "3", "4"], result
    assert "Kubernetes does not answer, and will be asked again: The connection was refused" in result.err


def test_a_killed_controller_leaves_no_pod_and_a_resumed_run_keeps_its_results(project):
    process, _, _ = stall(project)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process)
    killed = time.monotonic()
    wait_until(lambda: not project.pod_names(), pause_s=0.5)
    assert time.monotonic() - killed < 30
    result = project.proctor("run", "--resume", "1", "--json")
    assert project.noted("ran") == RAN_ONE_AGAIN and set(result.outcomes.values()) == {"passed"}


def test_ctrl_c_returns_once_running_and_pending_pods_are_gone(project):
    project.stage("A10-Pending", "true", gpus=3)
    process, _, _ = stall(project)
    assert len(project.pod_names()) == 2
    os.killpg(process.pid, signal.SIGINT)
    result = project.finish(process)
    assert result.json["verdict"] == "cancelled" and not project.pod_names(), result


def test_a_pod_ends_by_itself_when_its_controllers_machine_falls_silent(project):
    project.kubernetes(lease_s=8)
    process, _, _ = stall(project)
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: project.cluster.pods()[0]["status"]["phase"] in ("Succeeded", "Failed"), pause_s=1)
    process.send_signal(signal.SIGCONT)
    finish_with_one_test_repeated(project, process)


def test_pods_that_cannot_start_end_with_kubernetes_reason(project):
    project.kubernetes(pending_s=8)
    project.stage("A10-Large", "true a", gpus=3)
    project.stage("H100-OverQuota", "true b", gpus=4)
    project.stage("CPU-NoImage", "true c", image="localhost/missing:1")
    project.cluster.kubectl("create", "quota", "gpus", "--hard=requests.nvidia.com/gpu=3")
    try:
        project.cluster.until(lambda: project.cluster.kubectl("get", "quota/gpus", "--output=jsonpath={.status.used}"))
        started = time.monotonic()
        result = project.run(code=3)
    finally:
        project.cluster.kubectl("delete", "quota", "gpus")
    assert time.monotonic() - started < 45 and set(result.outcomes.values()) == {"not_run"}
    reasons = {name: test["reason"] for name, test in result.tests.items()}
    assert "(Unschedulable: 0/2 nodes are available: " in reasons["true a"]
    assert "1 Insufficient nvidia.com/gpu" in reasons["true a"]
    assert "(exceeded quota: gpus, requested: requests.nvidia.com/gpu=4" in reasons["true b"]
    assert 'failed to pull and unpack image "localhost/missing:1"' in reasons["true c"]
    assert all("kubernetes.pending_s allows 8" in reason and "after 1 pod" in reason for reason in reasons.values())


def test_a_pod_that_is_slow_to_start_is_not_blamed_on_a_harmless_warning(project):
    # The kubelet warns about every pod that the cluster has no DNS.
    slow = {"name": "slow", "image": IMAGE, "command": ["sleep", "600"]}
    project.kubernetes(pending_s=4, pod={"spec": {"initContainers": [slow]}})
    project.stage("CPU-X", "true")
    assert "(its containers have not started; " in project.run(code=3).tests["true"]["reason"]


def test_a_pod_that_kubernetes_refuses_is_not_asked_for_again(project):
    project.stage("CPU-X", "true")
    for keys, reason in (({"namespace": "default"}, 'User "proctor" cannot create resource "pods"'),
                         ({"pod": {"spec": {"tolerrations": []}}}, 'unknown field "spec.tolerrations"')):
        project.kubernetes(**keys)
        stated = project.run(code=3).tests["true"]["reason"]
        assert reason in stated and "after 1 pod" in stated


def test_a_missing_volume_is_named_and_pods_that_ended_long_ago_are_removed(project):
    labels = {"app.kubernetes.io/managed-by": "proctor", "proctor-job": "job-1"}
    for name, year in (("forgotten", 2001), ("recent", 2999)):
        project.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels},
                                "spec": {"schedulerName": "none", "containers": [{"name": "tests", "image": "a"}]}})
        state = {"terminated": {"exitCode": 1, "finishedAt": f"{year}-01-01T00:00:00Z"}}
        status = {"phase": "Failed", "containerStatuses": [{"name": "tests", "state": state}]}
        project.cluster.kubectl("patch", "pod", name, "--subresource=status", "--type=merge", "--patch",
                                json.dumps({"status": status}))
    project.kubernetes(pending_s=4, volumes={"/key": {"secret": {"secretName": "missing"}}})
    project.stage("CPU-X", "true")
    reason = project.run(code=3).tests["true"]["reason"]
    assert "(FailedMount: " in reason and 'secret "missing" not found' in reason
    assert project.pod_names() == ["recent"]
    project.cluster.kubectl("delete", "pod", "recent")
