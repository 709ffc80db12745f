"""Measures the page of a run of 50,000 tests. docs/reports.md has the command and the figures."""

import statistics
import tempfile
import time
from pathlib import Path

from browser import Browser
from harness import Project

FILTER = """
const field = document.querySelector("[name=text]");
const start = performance.now();
field.value = "case_4";
field.dispatchEvent(new Event("input", {bubbles: true}));
document.body.getBoundingClientRect();  // waits for the layout
return performance.now() - start;
"""


def measure(project, browser):
    project.script("fail", 'echo "CUDA error $1"; seq 30; exit 1')
    entries = [f"true accuracy/test_llm.py::TestModel::test_case_{n:05}" if n % 100 else f"./fail {n % 7} {n}"
               for n in range(50_000)]
    project.stage("H100-X", *entries, shards=150)
    run = project.start("run", "--inventory", project.inventory(8), "--disable-fail-fast")
    assert project.finish(run, timeout=900).code == 1
    page = project.scratch / "report.html"
    times = {"show --html": [], "load": [], "filter": []}
    for _ in range(5):
        start = time.perf_counter()
        project.proctor("show", "--html", page)
        times["show --html"].append((time.perf_counter() - start) * 1000)
        browser.reset()
        browser.open(page)
        times["load"].append(browser.evaluate("return performance.getEntriesByType('navigation')[0].loadEventEnd"))
        times["filter"].append(browser.evaluate(FILTER))
    print(f"size: {page.stat().st_size / 1e6:.1f} MB")
    for name, values in times.items():
        print(f"{name}: {statistics.median(values):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        started = Browser(Path(folder, "profile"))
        try:
            measure(Project(Path(folder)), started)
        finally:
            started.driver.quit()
