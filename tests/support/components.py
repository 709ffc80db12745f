"""Skips a test if the machine lacks a program that it needs. In CI, the test fails instead."""

import os
import shutil

import pytest


def skip_or_fail(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            skip_or_fail(f"{name} is not installed")
