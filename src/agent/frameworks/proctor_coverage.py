"""Makes pytest-cov add up the coverage of all of a run's pytest processes, and judge it once.

Each process leaves its data in the session folder. A closing process, which runs no test, hands all the data
to pytest-cov. That combines it, writes the reports and applies the threshold, as it does for xdist's workers.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest


def use_own_data_file(folder: str) -> None:
    """This must be called before pytest-cov starts, which erases the data of other processes."""
    token = os.urandom(8).hex()
    os.environ["COVERAGE_FILE"] = os.path.join(folder, f"coverage-{token}")
    with contextlib.suppress(OSError):  # pytest-cov reports a folder that it cannot use
        Path(folder, f"origin-{token}").write_bytes(os.getcwdb())


def move_paths(data_file: str, origin: Path, here: Path) -> None:
    """Renames the files in the data of a host on which the project lies elsewhere. Both paths name one folder."""
    while origin.name and origin.name == here.name:
        origin, here = origin.parent, here.parent
    if origin == here:
        return
    import sqlite3
    old, new = os.path.join(origin, ""), os.path.join(here, "")
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(data_file)) as data, data:
        data.execute("UPDATE file SET path = ? || substr(path, ?) WHERE substr(path, 1, ?) = ?",
                     (new, len(old) + 1, len(old), old))


def leave_judging_to_closing_process(config: pytest.Config) -> bool:
    """Returns whether coverage is being measured."""
    plugin = config.pluginmanager.get_plugin("_cov")
    if plugin is None or plugin.cov_controller is None:
        return False
    plugin.options.cov_fail_under = 0
    plugin.cov_controller.cov_report.clear()
    return True


class Closer:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self.summary = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        session.items, session.testscollected = [], 1
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        plugin: Any = session.config.pluginmanager.get_plugin("_cov")
        data_file = os.path.abspath(plugin.cov_controller.cov.config.data_file)
        for path in self._folder.glob("coverage-*"):
            if not path.name.endswith("-journal"):
                shutil.copyfile(path, f"{data_file}.{path.name}")
                origin = self._folder / path.name.partition(".")[0].replace("coverage-", "origin-")
                if origin.exists():
                    move_paths(f"{data_file}.{path.name}", Path(os.fsdecode(origin.read_bytes())),
                               session.config.invocation_params.dir)
        yield
        self.summary = f"the run's total coverage is {plugin.cov_total or 0:.2f}%"
        if session.testsfailed:
            self.summary += f", below the required {plugin.options.cov_fail_under}%"
