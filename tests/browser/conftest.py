"""Tests that open pages in headless Chromium. The built binary makes the pages from real runs."""

import pytest

from bot_thread import BotThread
from browser import browser, chromium  # noqa: F401
from harness import Project
from served_site import reader, site  # noqa: F401


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.stop()


@pytest.fixture
def bot(project):
    thread = BotThread(project)
    yield thread
    thread.close()
