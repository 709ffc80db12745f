"""Multi-node tests without Slurm, through a stand-in for mpirun that starts every rank on this machine."""

import sys

import pytest

from harness import is_running

STAGE = "GB10-2_GPUs-2_Nodes-X"


@pytest.fixture
def two_nodes(project):
    project.gpus("NVIDIA GB10")
    project.script("mpirun", """
        count=$1; shift
        for rank in $(seq 0 $((count - 1))); do OMPI_COMM_WORLD_RANK=$rank "$@" & done
        wait""")
    project.config(launcher={"command": ["./mpirun", "{tasks}"], "nodes": 2})
    return project


def run(project, code):
    project.stage(STAGE, "./t")
    return project.run("--stage-list", STAGE, code=code).tests["./t"]


def test_ranks_are_started_through_the_launcher(two_nodes):
    two_nodes.script("t", "echo $PROCTOR_RANK/$PROCTOR_WORLD_SIZE ${CUDA_VISIBLE_DEVICES-unset} >> $S/ranks")
    run(two_nodes, 0)
    assert sorted(two_nodes.noted("ranks")) == ["0/2 unset", "1/2 unset"]


def test_the_local_rank_comes_from_slurm_if_its_pmi_gives_only_the_rank(two_nodes):
    two_nodes.script("mpirun", """
        shift
        for rank in 0 1; do PMI_RANK=$rank SLURM_PROCID=$rank SLURM_LOCALID=$rank "$@" & done
        wait""")
    two_nodes.script("t", "echo $PROCTOR_RANK $PROCTOR_LOCAL_RANK >> $S/ranks")
    run(two_nodes, 0)
    assert sorted(two_nodes.noted("ranks")) == ["0 0", "1 1"]


def test_a_failed_rank_counts_although_the_launcher_neither_stops_nor_fails(two_nodes):
    two_nodes.script("t", "test $PROCTOR_RANK = 1 && exit 3; echo $$ > $S/pid; exec sleep 600")
    reason = run(two_nodes, 1)["reason"]
    assert reason.startswith("rank 1 on ") and reason.endswith(": exit 3")
    assert not is_running(two_nodes.await_note("pid"))


@pytest.mark.parametrize("tasks, code, reason", [("1", 3, "rank 1 gave no result"), ("0", 3, "started no rank")])
def test_a_rank_that_never_starts_is_no_pass(two_nodes, tasks, code, reason):
    two_nodes.config(launcher={"command": ["./mpirun", tasks], "nodes": 2})
    two_nodes.script("t", "true")
    assert reason in run(two_nodes, code)["reason"]


@pytest.mark.parametrize("launch, reason", [
    ("", "the launcher started no rank (exit 1): no route to spark2"),
    ('OMPI_COMM_WORLD_RANK=0 "$@"', "rank 1 gave no result: no route to spark2")])
def test_a_launcher_that_fails_shows_its_message_and_its_log(two_nodes, launch, reason):
    two_nodes.script("mpirun", f"shift; {launch}\nprintf -- '-----\\nno route to spark2\\n-----\\n' >&2; exit 1")
    two_nodes.script("t", "echo from the rank")
    test = run(two_nodes, 3)
    shown = two_nodes.proctor("show").out
    assert test["reason"].endswith(reason)
    assert "  | no route to spark2\n" in shown and f"log:    {test['attempts'][-1]['log']}\n" in shown


def test_without_a_launcher_the_stage_is_not_run(two_nodes):
    two_nodes.config()
    assert "without a launcher" in run(two_nodes, 3)["reason"]


LEADER_LAUNCHER = """
    if [ $PROCTOR_RANK = 0 ]; then "$@"; touch $S/stop; exit 0; fi
    echo $MASTER_PORT >> $S/ports; until [ -e $S/stop ]; do sleep 0.02; done; exit $FOLLOWER_EXIT"""


def run_under_leader(project, body, code, follower_exit=0, **stage):
    project.script("launch", LEADER_LAUNCHER)
    runner = {"match": "*", "kind": "pytest", "command": ["{root}/launch", sys.executable, "-m", "pytest"]}
    project.config(launcher={"command": ["./mpirun", "{tasks}"], "nodes": 2}, runners=[runner])
    project.write("test_a.py", f"""
        import os, time, pytest
        @pytest.mark.timeout(60)
        def test_a():
            print(os.environ["MASTER_PORT"], file=open(os.environ["S"] + "/ports", "a"), flush=True)
            open(os.environ["PROCTOR_OUTPUT"] + "/out.csv", "w").close()
            {body}
    """)
    project.stage(STAGE, "test_a.py::test_a", tasks="leader", **stage)
    return project.run("--stage-list", STAGE, code=code, FOLLOWER_EXIT=str(follower_exit)).tests["test_a.py::test_a"]


def test_with_a_leader_the_test_runs_once_and_all_ranks_share_a_port(two_nodes):
    test = run_under_leader(two_nodes, "pass", 0)
    first, second = two_nodes.noted("ports")
    assert first == second
    assert [path.partition(".artifacts/")[2] for path in test["attempts"][0]["artifacts"]] == ["rank-0/out.csv"]


def test_the_leaders_failure_counts_although_its_launcher_exits_with_zero(two_nodes):
    assert "assert 1 == 2" in run_under_leader(two_nodes, "assert 1 == 2", 1)["reason"]


def test_a_follower_that_fails_is_no_pass(two_nodes):
    assert run_under_leader(two_nodes, "pass", 1, follower_exit=3)["reason"].startswith("rank 1 on ")
