"""The Kubernetes executor against a real cluster. The GPUs are only counts, and both nodes are this machine."""

import pytest

import kubernetes_cluster
from components import skip_or_fail
from pod_project import PodProject


@pytest.fixture(scope="session")
def cluster():
    if reason := kubernetes_cluster.why_unavailable():
        skip_or_fail(f"NO KUBERNETES TESTS: {reason}")
    with kubernetes_cluster.Cluster() as started:
        yield started


@pytest.fixture
def project(tmp_path, cluster):
    made = PodProject(tmp_path, cluster)
    yield made
    left = made.pod_names()
    made.stop()
    if left:
        cluster.kubectl("delete", "pods", "--all", "--grace-period=1")
    assert not left, "pods have outlived their run"
