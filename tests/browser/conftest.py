"""Pages in headless Chromium, made by the built binary from real runs."""

import pytest

from browser import browser, chromium  # noqa: F401
from harness import Project


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.stop()
