"""What Proctor's plugin does when pytest-xdist is installed."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any, Callable

import pytest

from proctor_cases import Names, counts_as_failure, failure_text, is_rerun, outcome_of, properties_of, summary_of

# The workers of xdist itself get numbers above those of Proctor's slots.
WORKERS_PER_SLOT = 100


class WorkerId:
    """Replaces xdist's fixture `worker_id`, which would say "master" in every one of Proctor's processes."""

    @pytest.fixture(scope="session")
    def worker_id(self, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> str:
        slot = os.environ.get("PROCTOR_SLOT", "0")
        if hasattr(request.config, "workerinput") and slot.isdigit():
            return f"gw{(int(slot) + 1) * WORKERS_PER_SLOT + int(request.config.workerinput['workerid'][2:])}"
        # Workers keep data in the parent of their base folder, which therefore must not outlive the session.
        own = tmp_path_factory.getbasetemp() / f"popen-gw{slot}"
        own.mkdir(exist_ok=True)
        tmp_path_factory._basetemp = own
        return f"gw{slot}"


class Distributor:
    """Lets xdist run the given cases on its workers, and reports each result."""

    def __init__(self, cases: list[str], send: Callable[..., None]) -> None:
        self._cases = cases
        self._send = send
        self._reports: dict[str, list[Any]] = {}
        self._names: dict[str, str] = {}  # by node id
        self._reported_failures = 0

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["proctor_cases"] = self._cases

    def pytest_collectreport(self, report: Any) -> None:
        self._reported_failures += counts_as_failure(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reported_failures += counts_as_failure(report)
        # The report of a crashed worker is made by xdist, and has no name.
        name = self._names[report.nodeid] = getattr(report, "proctor_case", self._names.get(report.nodeid, ""))
        reports = self._reports.setdefault(name, [])
        reports.append(report)
        # A plugin may report the teardown of a try that it is about to repeat.
        start = max((index for index, one in enumerate(reports) if one.when == "setup"), default=0)
        if report.when in ("setup", "call") or any(map(is_rerun, reports[start:])):
            return
        del self._reports[name]
        # The output travels with the result, because the agent could not tell where the next case's begins.
        output = report.capstdout + report.capstderr + "".join(failure_text(one) for one in reports if one.failed)
        outcome, reason = outcome_of(reports)
        if outcome == "passed" and (reruns := list(filter(is_rerun, reports))):
            outcome, reason = "flaky", f"passed on a plugin's rerun, after {summary_of(reruns[0])}"
        self._send("result", case=name, outcome=outcome, reason=reason, output=output,
                   duration_s=sum(one.duration for one in reports), properties=properties_of(report.user_properties))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        yield
        # What is left are failures that a plugin has added, and they make the exit code 1.
        session.testsfailed = max(session.testsfailed - self._reported_failures, 0)


class CaseSelector:
    """Runs in a worker of xdist, and keeps the cases that the Distributor was given."""

    def __init__(self, config: pytest.Config, cases: list[str]) -> None:
        self._config = config
        self._wanted = set(cases)
        self._names: dict[int, str] = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        original_ids = {id(item): item.nodeid for item in items}
        yield
        # With --dist loadgroup, xdist appends "@GROUP" to the node ids. That is no part of a case's name.
        suffixed = {item: item.nodeid for item in items if item.nodeid.startswith(f"{original_ids.get(id(item))}@")}
        for item in suffixed:
            item._nodeid = original_ids[id(item)]
        named = Names(self._config).by_name(items)
        for item, nodeid in suffixed.items():
            item._nodeid = nodeid
        self._names = {id(item): name for name, item in named.items() if name in self._wanted}
        items[:] = [item for item in items if id(item) in self._names]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        result = yield
        if result.excinfo is None:
            result.get_result().proctor_case = self._names.get(id(item), "")
