"""Collects once, and then runs whichever test the agent names."""

from __future__ import annotations

import faulthandler
import fcntl
import os
import signal
import time
import traceback
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Callable

import pytest

from proctor_cases import (Names, counts_as_failure, failure_text, group_of, is_rerun, marks_of, outcome_of,
                           properties_of, summary_of, write_to_log)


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


def is_from_shared_fixture(error: BaseException) -> bool:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        owner = frame.f_locals.get("self")
        if type(owner).__name__ == "FixtureDef" and getattr(owner, "scope") != "function":
            return True
    return any(map(is_from_shared_fixture, getattr(error, "exceptions", ())))


def plugins_read_nextitem(item: pytest.Item) -> bool:
    hooks = (item.config.hook.pytest_runtest_protocol, item.config.hook.pytest_runtest_teardown)
    return any(
        "nextitem" in hook.argnames and not hook.function.__module__.startswith("_pytest.")
        for caller in hooks
        for hook in caller.get_hookimpls()
    )


@contextmanager
def group_lock(item: pytest.Item, folder: str) -> Iterator[None]:
    """Keeps the tests of one xdist_group from overlapping, even if they are in different entries."""
    group = group_of(item)
    if not group or "PROCTOR_RANK" in os.environ:  # all ranks run the same test at once
        yield
        return
    with open(os.path.join(folder, f"group-{zlib.crc32(group.encode('utf-8', 'replace'))}"), "a") as lock:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Worker:
    """Replaces pytest's run loop with one that takes its tests from the agent."""

    def __init__(self, link: Any, config: pytest.Config, folder: str, facts: dict[str, bool],
                 load: Callable[[str], Any]) -> None:
        """`facts` are sent along with the collected cases. `load` imports another module of the plugin."""
        self._load = load
        self._link = link
        self._folder = folder
        self._facts = facts
        self._names = Names(config)
        self._items: dict[str, pytest.Item] = {}
        self._collectors: dict[str, str] = {}
        self._collection_errors: list[dict[str, str]] = []
        self._deselected: list[str] = []
        self._failed_in_shared = False
        self._reports: list[Any] = []
        self._errors: list[BaseException] = []
        self._broken_context = False
        self._setups = 0
        self._first_failure = ""
        self._reported_failures = 0
        self._has_run_a_test = False
        self._clock = time.perf_counter

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        is_session = isinstance(collector, pytest.Session)
        self._collectors[collector.nodeid] = "." if is_session else self._names.of(collector)
        if isinstance(collector, pytest.Module):
            self._link.send("collecting", path=self._names.of(collector))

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
        if call.excinfo is not None and not call.excinfo.errisinstance((pytest.skip.Exception, pytest.xfail.Exception)):
            self._errors.append(call.excinfo.value)
        if result.excinfo is None and result.get_result().failed and not self._first_failure:
            self._first_failure = summary_of(result.get_result())

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)
        self._reported_failures += counts_as_failure(report)
        if report.failed:
            write_to_log(failure_text(report))

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += map(self._names.of, items)

    def pytest_exception_interact(self, call: Any) -> None:
        if call.when == "teardown" and is_from_shared_fixture(call.excinfo.value):
            self._failed_in_shared = True

    def _context_is_broken(self) -> bool:
        # The errors are let go at once, because their frames keep the test's GPU memory alive.
        errors, self._errors = self._errors, []
        if errors and self._load("proctor_cuda").may_have_broken_context(errors):
            self._broken_context = True
        return self._broken_context

    def _was_rerun(self) -> bool:
        return bool(self._first_failure) and (any(map(is_rerun, self._reports)) or self._setups > 1)

    def _session_failure(self, session: pytest.Session, test_failed: bool) -> str:
        """Returns why a plugin has failed the session, apart from the failures that have been reported."""
        demand = session.shouldfail or session.shouldstop
        if session.testsfailed <= self._reported_failures and (test_failed or not demand):
            return ""
        return "a plugin or conftest failed the session" + (f": {demand}" if isinstance(demand, str) else "")

    def _run(self, case: str, ask: bool, next: str = "", timeout_s: float = 0) -> None:
        """`timeout_s` replaces the time of the test's own `timeout` marker."""
        stay = False

        def find_next() -> pytest.Item | None:
            nonlocal stay
            if self._context_is_broken():
                return None
            if not ask:
                return self._items.get(next)
            self._link.send("ask")
            answer = self._link.receive()[1]
            stay = answer.get("stay", False)
            return self._items.get(answer.get("case", ""))

        # A test that has to be killed leaves the stacks of its threads in the log.
        if not self._has_run_a_test and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            faulthandler.register(signal.SIGTERM, file=2, chain=True)
        self._has_run_a_test = True
        self._reports = []
        self._failed_in_shared = False
        self._setups, self._first_failure = 0, ""
        item = self._items[case]
        if timeout_s and (mark := item.get_closest_marker("timeout")):
            options = {**mark.kwargs, "timeout": timeout_s} if not mark.args else mark.kwargs
            item.add_marker(pytest.mark.timeout(*[timeout_s][:len(mark.args)], *mark.args[1:], **options), append=False)
        successor = Successor(find_next)
        # A plugin may compare `nextitem` with None, so it gets the real one, although that reserves the next test.
        nextitem = successor.item() if plugins_read_nextitem(item) and successor.item() is not item else successor
        with group_lock(item, self._folder):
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
            properties=properties_of(item.user_properties),
            last=(not successor and not stay) or self._context_is_broken() or stopped,
            shared=self._failed_in_shared or bool(session_failure),
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._items = self._names.by_name(session.items)
        marks = [marks for name, item in self._items.items() if (marks := marks_of(name, item))]
        self._link.send("collected", cases=list(self._items), marks=marks, deselected=self._deselected,
                        errors=self._collection_errors, **self._facts)
        while True:
            name, body = self._link.receive()
            if name != "run":
                break
            self._run(**body)
        # Every result has been reported. With these counts reset, an exit code other than 0 means a further error.
        session.testsfailed = 0
        session.testscollected = max(session.testscollected, 1)
        return True
