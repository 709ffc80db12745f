import sys

import pytest

from harness import BUILD, is_running

STAGE = "H100-4_GPUs-2_Nodes-X"


def run(project, entry, code=0, **keys):
    project.stage(STAGE, entry, **keys)
    return project.run("--stage-list", STAGE, code=code)


@pytest.mark.parametrize("tasks, expected", [
    ("per_gpu", ["0 0 4 n1", "1 1 4 n1", "2 0 4 n2", "3 1 4 n2"]), ("per_node", ["0 0 2 n1", "1 0 2 n2"])])
def test_ranks_find_each_other(project, tasks, expected):
    project.script("meet", """
        test $PROCTOR_RANK = $SLURM_PROCID -a $CUDA_VISIBLE_DEVICES = 0,1 || exit 1
        echo $PROCTOR_RANK $PROCTOR_LOCAL_RANK $PROCTOR_WORLD_SIZE $SLURMD_NODENAME |
          tee -a $S/ranks >> $PROCTOR_RENDEZVOUS
        until test $(wc -l < $PROCTOR_RENDEZVOUS) = $PROCTOR_WORLD_SIZE; do sleep 0.05; done
        test $PROCTOR_RANK != 0 || echo proctor-metric: bus 7""")
    result = run(project, "./meet", tasks=tasks, timeout_s=60)
    assert sorted(project.noted("ranks")) == expected
    assert result.tests["./meet"]["attempts"][0]["metrics"] == [{"name": "bus", "value": 7}]


def test_the_sites_kind_of_mpi_is_used_and_gives_local_ranks(project):
    project.env.update(SLURM_MPI_TYPE="pmi2", SLURM_HINT="nomultithread", SLURM_NTASKS="99")
    project.script("note", "echo $PMI_RANK $PROCTOR_LOCAL_RANK $SLURM_HINT >> $S/ranks")
    run(project, "./note")
    assert sorted(project.noted("ranks")) == [f"{rank} {rank % 2} nomultithread" for rank in range(4)]


@pytest.mark.parametrize("program", ["proctor", "proctor-agent"])
def test_either_program_can_be_named_for_the_nodes(project, program):
    project.slurm(proctor=str(BUILD / program))
    project.script("note", "echo $PROCTOR_RANK >> $S/ranks")
    run(project, "./note", tasks="per_node")
    assert sorted(project.noted("ranks")) == ["0", "1"]


def test_a_test_that_runs_once_can_start_its_own_ranks(project):
    assert run(project, "srun -N2 -n2 printenv SLURMD_NODENAME", tasks="once").json["verdict"] == "passed"


def test_a_failed_rank_ends_the_others_and_is_named(project):
    project.script("t", """
        echo $$ >> $S/pids
        test $PROCTOR_RANK = 2 || exec sleep 600
        until test $(wc -l < $S/pids) = 4; do sleep 0.05; done; echo clue; exit 5""")
    test = run(project, "./t", code=1).tests["./t"]
    assert (test["outcome"], test["reason"], test["log_tail"]) == ("failed", "rank 2 on n2: exit 5", "clue\n")
    assert not any(map(is_running, project.noted("pids")))


def test_a_hung_rank_is_named(project):
    project.script("t", "test $PROCTOR_RANK != 3 || exec sleep 600")
    test = run(project, "./t", code=1, timeout_s=3).tests["./t"]
    assert (test["outcome"], test["reason"]) == ("timeout", "timed out after 3s; rank 3 on n2 had not finished")


def test_each_rank_of_a_pytest_test_is_judged(project):
    project.slurm({"runners": [{"match": "*", "kind": "pytest", "command": [sys.executable, "-m", "pytest"]}]})
    project.write("t.py", "import os\ndef test_a():\n    if os.environ['PROCTOR_RANK'] == '1': os._exit(0)")
    result = run(project, "t.py::test_a", code=1, tasks="per_node")
    assert result.tests["t.py::test_a"]["reason"] == "rank 1 on n2: pytest ended with exit 0"
