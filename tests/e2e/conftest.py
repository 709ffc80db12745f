"""End-to-end tests: the built binary, real processes, real pytest, Catch2 and GoogleTest."""

import pytest

from harness import Project
from receiver import Receiver


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.stop()


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
