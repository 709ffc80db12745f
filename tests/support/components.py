"""Programs that some tests need and a machine may lack."""

import os
import shutil

import pytest


def lack(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            lack(f"{name} is not installed")
