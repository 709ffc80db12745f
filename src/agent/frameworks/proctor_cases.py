"""Names pytest's items as Proctor's cases, and turns their reports into results."""

from __future__ import annotations

import linecache
import os
import re
from typing import Any

import pytest

# An address in a parameter's id differs in each process, so no waiver, retry or history could name the case.
ADDRESS = re.compile(" at 0x[0-9a-f]{6,}>")


class Names:
    """Gives a node's id as a test list writes it: relative to the runner's folder, not to rootdir."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._folder = str(config.invocation_params.dir)
        self._paths: dict[tuple[object, str], str] = {}

    def _path(self, path: Any, file: str) -> str:
        # A conftest that generates tests may give them any path. Their node id then tells their file.
        if file and not path.is_file() and (self._config.rootpath / file).is_file():
            path = self._config.rootpath / file
        relative: str = os.path.relpath(path, self._folder)
        if relative.startswith("../") and self._config.getoption("pyargs"):
            # Where a package is installed differs between machines, so the name starts at the package.
            top = path.parent
            while (top / "__init__.py").exists() and top != top.parent:
                top = top.parent
            if top != path.parent or (path / "__init__.py").exists():
                return str(os.path.relpath(path, top))
        return relative

    def of(self, node: Any) -> str:
        file, separator, rest = node.nodeid.partition("::")
        is_item = isinstance(node, pytest.Item)
        if not separator and is_item:  # a conftest has renamed it
            separator, rest = "::", node.name
        key = (node.path, file if is_item else "")
        if key not in self._paths:
            self._paths[key] = self._path(*key)
        return f"{self._paths[key]}{separator}{ADDRESS.sub(' at 0x...>', rest)}"

    def by_name(self, items: list[pytest.Item]) -> dict[str, pytest.Item]:
        """Parameters can give two tests one id, and both must run, so the second gets a number."""
        named: dict[str, pytest.Item] = {}
        counts: dict[str, int] = {}
        for item in items:
            name = self.of(item)
            counts[name] = counts.get(name, 0) + 1
            named[name if counts[name] == 1 else f"{name} #{counts[name]}"] = item
        return named


def group_of(item: pytest.Item) -> str:
    marks = item.iter_markers("xdist_group")
    return "_".join(sorted({str(mark.args[0] if mark.args else mark.kwargs.get("name", "default")) for mark in marks}))


def marked_timeout(item: pytest.Item) -> float:
    """Returns the seconds of pytest-timeout's marker, or 0."""
    mark = item.get_closest_marker("timeout")
    try:
        seconds = float(mark.args[0] if mark.args else mark.kwargs.get("timeout", 0)) if mark else 0.0
    except (TypeError, ValueError):
        return 0.0
    return seconds if 0 < seconds < 1e9 else 0.0


def marks_of(name: str, item: pytest.Item) -> dict[str, object] | None:
    """Returns what the item's markers say about scheduling it, if anything."""
    group, timeout = group_of(item), marked_timeout(item)
    # Every case of a parametrized function has that marker, which would only make the message long.
    markers = sorted({str(mark.name) for mark in item.iter_markers()} - {"parametrize"})
    if not markers:
        return None
    mark = item.get_closest_marker("timeout")
    return {
        "id": name,
        "markers": markers,
        "group": group,
        "timeout_s": timeout,
        "timeout_is_enforced": hasattr(item.config.option, "timeout_method"),
        "timeout_covers_fixtures": not (mark and mark.kwargs.get("func_only")),
    }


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


def outcome_of(reports: list[Any]) -> tuple[str, str]:
    for report in reports:
        if report.failed:
            phase = f"in {report.when}: " if report.when in ("setup", "teardown") else ""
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


def is_rerun(report: Any) -> bool:
    return report.outcome not in ("passed", "failed", "skipped")


def counts_as_failure(report: Any) -> bool:
    """Returns whether pytest adds this report to `session.testsfailed`."""
    return bool(report.failed) and not hasattr(report, "wasxfail")


def properties_of(pairs: list[tuple[str, object]]) -> dict[str, str]:
    return {str(name): str(value)[:4096] for name, value in pairs[:1000]}


def write_to_log(text: str) -> None:
    data = text.encode("utf-8", "replace")
    while data:
        data = data[os.write(1, data):]


def failure_text(report: Any) -> str:
    text = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    # Proctor tells failures apart by the failing statement. Only --tb=long prints it, so it is added here.
    if crash and not re.search("^>   ", text, re.M):
        text += "\n>   " + linecache.getline(str(crash.path), crash.lineno).strip()
    # pytest holds log records back even if it captures no output.
    log = f"\n--- Captured log ---\n{report.caplog}\n" if report.caplog else ""
    return f"{log}\n___ {report.nodeid} ({report.when}) ___\n{text}\n"
