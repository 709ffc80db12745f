"""End-to-end tests: the built binary, real processes, real pytest, Catch2 and GoogleTest."""

import signal

import pytest

from bot_thread import BotThread
from harness import Project
from receiver import Receiver

# If these tests are started under nohup, Proctor must not inherit the ignored signal that some of them send.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.stop()


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def bot(project):
    thread = BotThread(project)
    yield thread
    thread.close()
