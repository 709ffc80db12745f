"""Proctor's pytest plugin: connects to the agent, and sets pytest up for the agent's task.

The agent makes every decision, and the plugin does only what needs pytest. Each message is one
line of JSON, {"NAME": {...}}, on a socket. The plugin needs pytest 7 or later.

PYTEST_DONT_REWRITE: there is no assertion here, and rewriting takes time at every start.
"""

from __future__ import annotations

import json
import os
import re
import select
import socket
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, Callable

import pytest

from proctor_worker import Worker

# The other modules are imported only when they are needed, which may be after a test has changed sys.path.
PLUGIN_FOLDER = os.path.dirname(__file__)

# The agent nearly always answers within this time.
USUAL_ANSWER_S = 0.0005

# At this verbosity, pytest prints neither its progress nor its totals.
SILENT = -2
OWN_SUMMARIES = ("summary_errors", "summary_failures", "summary_xfailures", "summary_warnings", "summary_passes",
                 "summary_xpasses", "short_test_summary")


def load(name: str) -> Any:
    sys.path.append(PLUGIN_FOLDER)
    try:
        return __import__(name)
    finally:
        sys.path.pop()


class Link:
    """The socket to the agent."""

    def __init__(self, address: str) -> None:
        """`address` is a path to connect to, or an inherited descriptor's number."""
        if address.isdigit():
            self._socket = socket.socket(fileno=int(address))
            self._socket.set_inheritable(False)
        else:
            folder = os.open(os.path.dirname(address), os.O_PATH)  # the path may be too long for a socket
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.connect(f"/proc/self/fd/{folder}/{os.path.basename(address)}")
            os.close(folder)
        self._socket.settimeout(None)  # the project may have set a default timeout
        self._lines = self._socket.makefile("rb")
        self._pid = os.getpid()
        # Tests may patch these functions, so the originals are kept.
        self._dumps, self._loads = json.JSONEncoder(ensure_ascii=False).encode, json.loads
        self._getpid, self._sendall = os.getpid, self._socket.sendall
        self._clock, self._give_way = time.monotonic, os.sched_yield
        self._arrivals = select.poll()
        self._arrivals.register(self._socket, select.POLLIN)

    def send(self, name: str, **body: object) -> None:
        if self._getpid() != self._pid:  # a test forked, and the child came back here
            os._exit(0)
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream is not None and not stream.closed:
                stream.flush()
        line = self._dumps({name: body}) + "\n"
        self._sendall(line.encode("utf-8", "replace"))

    def receive(self) -> tuple[str, dict[str, Any]]:
        # A process that sleeps loses its core and that core's caches, which costs more than a quick test takes.
        until = self._clock() + USUAL_ANSWER_S
        while not self._arrivals.poll(0) and self._clock() < until:
            self._give_way()
        line = self._lines.readline()
        name, body = self._loads(line).popitem() if line else ("quit", {})
        return name, body


class Session:
    """What every process that an agent starts has in common, whatever its task is."""

    def __init__(self, link: Link, summary: Callable[[], str]) -> None:
        self._link = link
        self._summary = summary
        self._session: pytest.Session | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        # --no-summary would also skip the summaries of plugins, in which some judge the session.
        if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
            for name in OWN_SUMMARIES:
                setattr(reporter, name, lambda: None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, None]:
        result = yield
        category, _, word = result.get_result()
        result.force_result((category, "", word))  # no progress letters in the log

    def pytest_unconfigure(self) -> None:
        # The exit status is sent too, because a launcher may hide it.
        if self._session is not None:
            self._link.send("ended", summary=self._summary(), status=int(self._session.exitstatus))


class Verbosity:
    """Applies the user's -v while a test runs, where it decides how much an assertion shows."""

    def __init__(self, level: int) -> None:
        self._level = level

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        item.config.option.verbose = self._level
        yield
        item.config.option.verbose = SILENT


class OnlyArguments:
    """From version 8, pytest examines every neighbour of its arguments, and an observed test would depend on them."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = set(paths)
        self._above = {folder for path in paths for folder in path.parents}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_within = not self._paths.isdisjoint([collection_path, *collection_path.parents])
        return None if is_within or collection_path in self._above else True


def adds_tests(config: pytest.Config, files: list[str]) -> bool:
    """In a file that it is given, pytest looks for test functions, even if it would take only its doctests."""
    return config.getoption("doctestmodules", False) and not all(
        any(Path(file).match(pattern) for pattern in config.getini("python_files")) for file in files
    )


def initial_conftests(anchor: Path) -> list[Path]:
    """Where pytest looks for conftest files before it collects `anchor`."""
    if not anchor.is_dir():
        return [anchor]
    inner = [anchor / entry.name for entry in os.scandir(anchor) if entry.name.startswith("test") and entry.is_dir()]
    return [folder / "conftest.py" for folder in [*reversed(anchor.parents), anchor, *inner]]


def find_conftests_by_listing(manager: Any, files: list[str]) -> None:
    """pytest examines each `test*` in a folder that it is given, and an observed file would depend on them all."""
    if load_one := getattr(manager, "_try_load_conftest", None):  # recent versions do without it
        manager._try_load_conftest = lambda anchor, *words, **options: [
            load_one(path, *words, **options) for path in initial_conftests(anchor)
        ]
    elif hasattr(manager, "_set_initial_conftests"):
        load_all = manager._set_initial_conftests

        def load_listed(args: list[str], **options: Any) -> None:
            given = [Path(os.path.abspath(str(word).split("::")[0])) for word in args]
            anchors = list(filter(os.path.exists, given)) or [Path.cwd()]
            load_all(args=[path for anchor in anchors for path in initial_conftests(anchor)] + files, **options)

        manager._set_initial_conftests = load_listed


class Setup:
    """Prepares pytest for the task that the agent has given it: "serve", "distribute" or "close"."""

    def __init__(self, address: str, task: str, folder: str, observed: bool, only: list[str]) -> None:
        self._address, self._task, self._folder, self._observed = address, task, folder, observed
        self._only = only
        self._wants_workers = False
        self._verbosity = 0

    def before_plugins_start(self, config: pytest.Config) -> None:
        if self._only:
            find_conftests_by_listing(config.pluginmanager, self._only)
        if self._task != "close" and getattr(config.known_args_namespace, "cov_source", None):
            load("proctor_coverage").use_own_data_file(self._folder)

    def adjust_options(self, config: pytest.Config) -> None:
        option, slot = config.option, os.environ.get("PROCTOR_SLOT", "0")
        self._verbosity, option.verbose = option.verbose, SILENT
        if getattr(option, "numprocesses", 0):
            # -n in addopts says only that tests may run in parallel, which Proctor's own slots then provide.
            words = map(str, config.invocation_params.args)
            self._wants_workers = any(re.match("-[qsvx]*n|--numprocesses", word) for word in words)
            if not self._wants_workers:
                count = option.numprocesses if isinstance(option.numprocesses, int) else os.cpu_count()
                os.environ.update(PYTEST_XDIST_WORKER=f"gw{slot}", PYTEST_XDIST_WORKER_COUNT=str(count))
        # Proctor decides when to stop and what runs.
        ignored: dict[str, object] = {"maxfail": 0, "lf": False, "stepwise": False}
        if self._task != "distribute":
            ignored.update(numprocesses=0, dist="no")
        for name, value in ignored.items():
            if hasattr(option, name):
                setattr(option, name, value)
        if option.basetemp:  # pytest empties this folder when it starts
            os.makedirs(option.basetemp, exist_ok=True)
            option.basetemp = os.path.join(option.basetemp, f"{socket.gethostname()}-gw{slot}")

    def configure(self, config: pytest.Config) -> None:
        if int(pytest.__version__.split(".")[0]) < 7:
            raise pytest.UsageError(f"Proctor needs pytest 7 or later, not {pytest.__version__}")
        link = Link(self._address)
        plugin: Any
        if self._task == "close":
            plugin = load("proctor_coverage").Closer(self._folder)
        else:
            needs_closing = config.pluginmanager.has_plugin("_cov") and bool(
                load("proctor_coverage").leave_judging_to_closing_process(config)
            )
            if self._task == "distribute":
                link.send("ask")
                plugin = load("proctor_xdist").Distributor(link.receive()[1]["cases"], link.send)
            else:
                facts = {"needs_closing": needs_closing, "wants_workers": self._wants_workers}
                plugin = Worker(link, config, self._folder, facts, load)
        if self._only and not config.option.pyargs and not adds_tests(config, self._only):
            config.args[:] = self._only
        if self._observed and int(pytest.__version__.split(".")[0]) >= 8 and not config.option.pyargs:
            paths = [os.path.join(config.invocation_params.dir, word.split("::")[0]) for word in config.args]
            only = OnlyArguments([Path(os.path.abspath(path)) for path in paths])
            config.pluginmanager.register(only, "proctor-only-arguments")
        if self._verbosity > 0:
            config.pluginmanager.register(Verbosity(self._verbosity), "proctor-verbosity")
        config.pluginmanager.register(plugin, "proctor-task")
        config.pluginmanager.register(Session(link, lambda: getattr(plugin, "summary", "")), "proctor-session")


# The variable is removed, because a pytest that a test starts must not find it.
SETTINGS = os.environ.pop("PROCTOR_PYTEST", None)
SETUP = Setup(**json.loads(SETTINGS)) if SETTINGS else None


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    if SETUP:
        SETUP.before_plugins_start(early_config)
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    if SETUP:
        SETUP.adjust_options(config)
    yield


def pytest_configure(config: pytest.Config) -> None:
    global SETUP
    setup, SETUP = SETUP, None  # a test may run pytest inside this process
    cases = getattr(config, "workerinput", {}).get("proctor_cases")
    if setup:
        setup.configure(config)
    elif cases is not None:
        config.pluginmanager.register(load("proctor_xdist").CaseSelector(config, cases), "proctor-task")
    if (setup or cases is not None) and hasattr(config.option, "numprocesses"):
        config.pluginmanager.register(load("proctor_xdist").WorkerId(), "proctor-worker-id")
