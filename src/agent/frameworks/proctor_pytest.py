"""Proctor's pytest plugin: collects once, then runs whichever test the agent names.

The agent makes every decision, and the plugin does only what needs pytest. Each message is one
line of JSON, {"NAME": {...}}, on a socket. The plugin needs pytest 7 or later.

PYTEST_DONT_REWRITE: there is no assertion here, and rewriting takes time at every start.
"""

from __future__ import annotations

import faulthandler
import json
import linecache
import os
import re
import signal
import socket
import sys
import time
import traceback
from collections.abc import Generator
from typing import Any, Callable

import pytest

# After one of these errors, the process's CUDA context is unusable, and every later test would fail.
BROKEN_CONTEXT = re.compile(
    "CUDA error|cudaError|CUDA_ERROR_|illegal memory access|device-side assert|NCCL error"
)

# An address in a parameter's id differs in each process, so no waiver, retry or history could name the case.
ADDRESS = re.compile(" at 0x[0-9a-f]{6,}>")


class Link:
    """The socket to the agent."""

    def __init__(self, address: str) -> None:
        """`address` is an inherited descriptor's number, or a path to connect to."""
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
        self._dumps, self._loads = json.dumps, json.loads
        self._getpid, self._sendall = os.getpid, self._socket.sendall

    def send(self, name: str, **body: object) -> None:
        if self._getpid() != self._pid:  # a test forked, and the child came back here
            os._exit(0)
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream is not None and not stream.closed:
                stream.flush()
        line = self._dumps({name: body}, ensure_ascii=False) + "\n"
        self._sendall(line.encode("utf-8", "replace"))

    def receive(self) -> tuple[str, dict[str, Any]]:
        line = self._lines.readline()
        name, body = self._loads(line).popitem() if line else ("quit", {})
        return name, body


class Successor:
    """Stands in for `nextitem`, and finds out which test is next only when teardown asks.

    Asking this late keeps a test from being reserved for this process while another process is free to run it.
    """

    def __init__(self, find: Callable[[], pytest.Item | None]) -> None:
        self._find = find
        self._found: list[pytest.Item | None] = []

    def item(self) -> pytest.Item | None:
        if not self._found:
            self._found.append(self._find())
        return self._found[0]

    def __bool__(self) -> bool:
        return self.item() is not None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.item(), name)

    def listchain(self) -> list[Any]:
        # The item itself is left out, so that a test that runs twice in a row is torn down in between.
        item = self.item()
        return item.listchain()[:-1] if item else []


def summary_of(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).replace("Skipped: ", "", 1)
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        first, _, rest = str(crash.message).strip().partition("\n")
        if first.rstrip().endswith(":"):  # NumPy's messages start with a newline
            first = first.rstrip() + " " + rest.strip().partition("\n")[0]
        return first.strip()[:400]
    lines = report.longreprtext.strip().splitlines() or [""]
    return str(([line[1:] for line in lines if line.startswith("E ")] or lines)[-1]).strip()[:400]


def is_from_shared_fixture(error: BaseException) -> bool:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        owner = frame.f_locals.get("self")
        if type(owner).__name__ == "FixtureDef" and getattr(owner, "scope") != "function":
            return True
    return any(map(is_from_shared_fixture, getattr(error, "exceptions", ())))


def outcome_of(reports: list[Any]) -> tuple[str, str]:
    for report in reports:
        if report.failed:
            phase = "" if report.when == "call" else f"in {report.when}: "
            return "failed", phase + summary_of(report)
    # The test's own report follows those of its subtests.
    for report in reversed(reports):
        if hasattr(report, "wasxfail"):
            return "xfailed" if report.skipped else "xpassed", report.wasxfail
        if report.skipped:
            return "skipped", summary_of(report)
        if report.passed and report.when == "call":
            return "passed", ""
    return "failed", "pytest did not call the test"


def counts_as_failure(report: Any) -> bool:
    """Returns whether pytest adds this report to `session.testsfailed`."""
    return bool(report.failed) and not hasattr(report, "wasxfail")


def plugins_read_nextitem(item: pytest.Item) -> bool:
    hooks = (item.config.hook.pytest_runtest_protocol, item.config.hook.pytest_runtest_teardown)
    return any(
        "nextitem" in hook.argnames and not hook.function.__module__.startswith("_pytest.")
        for caller in hooks
        for hook in caller.get_hookimpls()
    )


def show_failure(title: str, report: Any) -> None:
    text = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    # Proctor tells failures apart by the failing statement. Only --tb=long prints it, so it is added here.
    if crash and not re.search("^>   ", text, re.M):
        text += "\n>   " + linecache.getline(str(crash.path), crash.lineno).strip()
    os.write(1, f"\n___ {title} ___\n{text}\n".encode("utf-8", "replace"))


class Worker:
    """Replaces pytest's run loop with one that takes its tests from the agent."""

    def __init__(self, link: Link, config: pytest.Config) -> None:
        self._link = link
        self._config = config
        self._folder = os.getcwd()
        self._paths: dict[object, str] = {}
        self._items: dict[str, pytest.Item] = {}
        self._collectors: dict[str, str] = {}
        self._collection_errors: list[dict[str, str]] = []
        self._deselected: list[str] = []
        self._failed_in_shared = False
        self._session: pytest.Session | None = None
        self._reports: list[Any] = []
        self._setups = 0
        self._first_failure = ""
        self._reported_failures = 0
        self._has_run_a_test = False
        self._clock = time.perf_counter

    def _path(self, path: Any) -> str:
        relative: str = os.path.relpath(path, self._folder)
        if relative.startswith("../") and self._config.getoption("pyargs"):
            # Where a package is installed differs between machines, so the name starts at the package.
            top = path.parent
            while (top / "__init__.py").exists() and top != top.parent:
                top = top.parent
            if top != path.parent or (path / "__init__.py").exists():
                return str(os.path.relpath(path, top))
        return relative

    def _name(self, node: Any) -> str:
        """Returns the node's id as a test list writes it: relative to the runner's folder, not to rootdir."""
        _, separator, rest = node.nodeid.partition("::")
        if not separator and isinstance(node, pytest.Item):  # a conftest has renamed it
            separator, rest = "::", node.name
        if node.path not in self._paths:
            self._paths[node.path] = self._path(node.path)
        return f"{self._paths[node.path]}{separator}{ADDRESS.sub(' at 0x...>', rest)}"

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        is_session = isinstance(collector, pytest.Session)
        self._collectors[collector.nodeid] = "." if is_session else self._name(collector)
        if isinstance(collector, pytest.Module):
            self._link.send("collecting", path=self._name(collector))

    def pytest_collectreport(self, report: Any) -> None:
        self._reported_failures += counts_as_failure(report)
        if not report.passed:
            name = self._collectors.get(report.nodeid, ".").replace("/__init__.py", "")
            text = report.longreprtext if report.failed else ""
            self._collection_errors.append(
                {"id": name, "outcome": report.outcome, "reason": summary_of(report), "text": text}
            )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        # Some plugins that rerun a test never log the report of its failure.
        result = yield
        self._setups += call.when == "setup"
        if result.excinfo is None and result.get_result().failed and not self._first_failure:
            self._first_failure = summary_of(result.get_result())

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)
        self._reported_failures += counts_as_failure(report)
        if report.failed:
            show_failure(f"{report.nodeid} ({report.when})", report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_report_teststatus(self) -> Generator[None, Any, None]:
        result = yield
        category, _, word = result.get_result()
        result.force_result((category, "", word))  # no progress letters in the log

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += map(self._name, items)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "teardown" and is_from_shared_fixture(call.excinfo.value):
            self._failed_in_shared = True

    def pytest_unconfigure(self) -> None:
        if self._session is not None and self._session.exitstatus == 0:
            self._link.send("ended")

    def _context_is_broken(self) -> bool:
        failures = (report for report in self._reports if report.failed)
        return any(BROKEN_CONTEXT.search(summary_of(report)) for report in failures)

    def _was_rerun(self) -> bool:
        logged = any(report.outcome not in ("passed", "failed", "skipped") for report in self._reports)
        return bool(self._first_failure) and (logged or self._setups > 1)

    def _session_failure(self, session: pytest.Session, test_failed: bool) -> str:
        """Returns why a plugin has failed the session, apart from the failures that have been reported."""
        demand = session.shouldfail or session.shouldstop
        if session.testsfailed <= self._reported_failures and (test_failed or not demand):
            return ""
        return "a plugin or conftest failed the session" + (f": {demand}" if isinstance(demand, str) else "")

    def _run(self, case: str, ask: bool, next: str = "") -> None:
        def find_next() -> pytest.Item | None:
            if self._context_is_broken():
                return None
            if not ask:
                return self._items.get(next)
            self._link.send("ask")
            return self._items.get(self._link.receive()[1].get("case", ""))

        # A test that has to be killed leaves the stacks of its threads in the log.
        if not self._has_run_a_test and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            faulthandler.register(signal.SIGTERM, file=2, chain=True)
        self._has_run_a_test = True
        self._reports = []
        self._failed_in_shared = False
        self._setups, self._first_failure = 0, ""
        item = self._items[case]
        successor = Successor(find_next)
        # A plugin may compare `nextitem` with None, so it gets the real one, although that reserves the next test.
        nextitem = successor.item() if plugins_read_nextitem(item) and successor.item() is not item else successor
        started = self._clock()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        duration = self._clock() - started
        outcome, reason = outcome_of(self._reports)
        if outcome == "passed" and self._was_rerun():
            outcome, reason = "flaky", f"passed on a plugin's rerun, after {self._first_failure}"
        session = item.session
        session_failure = self._session_failure(session, outcome == "failed")
        if session_failure and outcome != "failed":
            outcome, reason = "failed", session_failure
        stopped = bool(session_failure or session.shouldfail or session.shouldstop)
        self._link.send(
            "result",
            outcome=outcome,
            reason=reason,
            duration_s=duration,
            properties={str(name): str(value)[:4096] for name, value in item.user_properties[:1000]},
            last=not successor or self._context_is_broken() or stopped,
            shared=self._failed_in_shared or bool(session_failure),
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session = session
        # Parameters can give two tests one id, and both must run.
        counts: dict[str, int] = {}
        for item in session.items:
            name = self._name(item)
            counts[name] = counts.get(name, 0) + 1
            self._items[name if counts[name] == 1 else f"{name} #{counts[name]}"] = item
        self._link.send(
            "collected", cases=list(self._items), deselected=self._deselected, troubles=self._collection_errors
        )
        while True:
            name, body = self._link.receive()
            if name != "run":
                break
            self._run(**body)
        # Every result has been reported. With these counts reset, an exit code other than 0 means a further error.
        session.testsfailed = 0
        session.testscollected = max(session.testscollected, 1)
        return True


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # Proctor decides when to stop and what runs in parallel, whatever addopts says.
    if "PROCTOR_PYTEST_LINK" in os.environ:
        for name, value in {"maxfail": 0, "numprocesses": 0, "dist": "no", "lf": False}.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
    yield


def pytest_configure(config: pytest.Config) -> None:
    address = os.environ.pop("PROCTOR_PYTEST_LINK", None)  # a nested pytest must not find it
    if address is not None:
        if int(pytest.__version__.split(".")[0]) < 7:
            raise pytest.UsageError(f"Proctor needs pytest 7 or later, not {pytest.__version__}")
        config.pluginmanager.register(Worker(Link(address), config), "proctor-worker")
