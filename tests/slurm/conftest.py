"""The Slurm executor against a real Slurm. The GPUs are fake, and both nodes are this machine."""

import re

import pytest

import slurm_cluster
import slurm_login
from bot_thread import BotThread
from components import skip_or_fail
from harness import Project


class ClusterProject(Project):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.cluster = cluster
        self.env["SLURM_CONF"] = cluster.env["SLURM_CONF"]
        self.defaults = {"poll_s": 0.3}
        self.slurm()

    def slurm(self, config=None, **keys):
        self.config(slurm={**self.defaults, **keys}, **config or {})

    def run(self, *words, **keys):
        return super().run("--executor", "slurm", *words, **keys)

    def launch(self, *words):
        return self.start("run", "--executor", "slurm", "--json", *words)

    def jobs(self, folder=None):
        """Returns Slurm's records of this project's jobs, oldest first."""
        lines = [line for line in self.cluster.run("scontrol", "show", "job", "-o").splitlines()
                 if f"WorkDir={folder or self.root}/" in line]
        return sorted((dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines), key=lambda job: int(job["JobId"]))


@pytest.fixture(scope="session")
def cluster():
    if reason := slurm_cluster.why_unavailable():
        skip_or_fail(f"NO SLURM TESTS: {reason}")
    with slurm_cluster.Cluster() as started:
        yield started


@pytest.fixture(scope="session")
def login(cluster):
    if reason := slurm_login.why_unavailable():
        skip_or_fail(f"NO TESTS THROUGH SSH: {reason}")
    with slurm_login.LoginHost(cluster) as started:
        yield started


@pytest.fixture
def project_folder(tmp_path):
    return tmp_path


@pytest.fixture
def project(project_folder, cluster):
    cluster.await_idle()
    made = ClusterProject(project_folder, cluster)
    yield made
    made.stop()
    left = cluster.queue()
    cluster.drain()
    assert not left, "jobs were left in the queue"


@pytest.fixture
def bot(project):
    thread = BotThread(project)
    thread.server.config.update(executor="slurm", slurm={"poll_s": 0.3})
    yield thread
    thread.close()
