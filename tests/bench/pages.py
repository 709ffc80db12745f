"""The server's pages with 100,000 stored runs, and deliveries while 100 live pages are open"""

import http.client
import json
import multiprocessing
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("e2e", "support")]

from bot_server import signed  # noqa: E402
from bot_thread import BotThread  # noqa: E402
from harness import Project, wait_until  # noqa: E402

JUDGED_RUNS = 100_000
RUNS = int(os.environ.get("PROCTOR_BENCH_RUNS", JUDGED_RUNS))
STAGES = 30
PULL_STAGES = 10
LIVE_PAGES = 100
POLL_S = 2
DELIVERIES = 150  # in each of four rounds
DELIVERY_GAP_S = 0.04
REPOSITORY = "/repos/acme/engine"
# The first two runs are real, and the others are their copies. Each fifth is one after a push.
PUSH_RUN, PULL_RUN = 1, 2


def write_project(project):
    project.config(retry={"times": 1})
    project.script("flaky", '[ -e "$S/$1" ] || { touch "$S/$1"; echo "Error: a race"; exit 1; }; rm "$S/$1"')
    project.script("check", '[ ! -e "broken-$1" ] || { echo "Error: it is broken"; exit 1; }')
    for number in range(STAGES):
        test = f"./flaky {number}" if number < 2 else f"./check {number}"
        project.stage(f"CPU-Part{number}x", test, **({} if number < PULL_STAGES else {"phase": "post_merge"}))
    project.stage("CPU-Slow", "./hold a", on_demand=True)
    project.write("waives/waives.txt", "./check 9 UNSTABLE (bug 1) # owner=@ana\n")


def push(bot):
    bot.forge.tip = bot.head
    payload = {"ref": "refs/heads/main", "after": bot.head, "repository": bot.forge.repository,
               "sender": {"login": "writer"}}
    assert bot.server.deliver("push", payload).status in (200, 202)
    bot.server.await_quiet()


def add_commits(project, count):
    """Adds empty commits to main, and returns them oldest first."""
    stream = "".join(f"commit refs/heads/main\ncommitter test <test@example.invalid> {1_700_000_000 + number} +0000\n"
                     f"data <<END\nChange {number}\nEND\n" + ("" if number else "from refs/heads/main^0\n")
                     for number in range(count))
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, text=True, cwd=project.root, check=True)
    return project.git("rev-list", "--reverse", f"-{count}", "main").split()


def copies_of_runs(commits):
    """Yields the id of each copy, that of its original, its commit and its pull request."""
    pushed = iter(commits)
    for run in range(3, RUNS + 1):
        yield (run, PUSH_RUN, next(pushed), 0) if run % 5 == 0 else (run, PULL_RUN, f"{run:040x}", 1000 + run // 12)


def copy_rows(database, table, key, **changed):
    """Copies the rows that the two real runs have in a table. `changed` gives SQL for some columns."""
    names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    columns = ", ".join({key: "copies.copy", **changed}.get(name, f"originals.{name}") for name in names)
    owner = "place >> 32" if key == "place" else key
    database.execute(f"CREATE TEMP TABLE originals AS SELECT *, {owner} AS owning_run FROM {table}")
    database.execute(f"INSERT INTO {table} SELECT {columns} FROM copies CROSS JOIN originals ON owning_run = original")
    database.execute("DROP TABLE originals")


def fill(path, copies, tables):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
        database.execute("CREATE TEMP TABLE copies (copy INTEGER PRIMARY KEY, original, tested, pull)")
        database.executemany("INSERT INTO copies VALUES (?, ?, ?, ?)", copies)
        for table, key, changed in tables:
            copy_rows(database, table, key, **changed)


def fill_stores(server, commits):
    copies = list(copies_of_runs(commits))
    private = server.state / "private"
    body = "json_set(body, '$.commit', tested, '$.pull', pull, '$.user', 'user' || (copy % 97))"
    fill(private / "bot.db", copies, [("runs", "id", {"thread": "'acme/engine#' || pull", "body": body}),
                                      ("run_digests", "run", {})])
    series = "iif(pull, 'pull/' || pull, series)"
    fill(private / "stores/acme/engine/store.db", copies, [
        ("runs", "id", {"commit_id": "tested", "series": series, "end_order": "copy", "has_logs": "0"}),
        ("results", "run", {}),
        ("events", "place", {"place": "(copy << 32) + (place & 0xFFFFFFFF)"})])


def set_up(project, bot):
    """Leaves main red with a culprit, one run running and one waiting. Returns the addresses of the pages."""
    write_project(project)
    bot.server.config.update(pages="public", limits={"runs": 1}, keep={"runs": 2 * RUNS})
    bot.open(lambda: project.write("broken-5", "")).say("/bot help")
    project.git("checkout", "main")
    push(bot)
    bot.say("/bot run --disable-fail-fast")
    bot.server.stop()
    assert bot.server.sql("SELECT id, standing FROM runs ORDER BY id") == [(PUSH_RUN, "passed"), (PULL_RUN, "failed")]
    commits = add_commits(project, RUNS // 5)
    fill_stores(bot.server, commits)
    bot.forge.tip = bot.head
    bot.server.sql("UPDATE facts SET value = ? WHERE key = 'default-branch:acme/engine'", bot.head)
    bot.server.start()
    for change in ("harmless", "broken-20"):
        project.write(change, "")
        project.commit()
        push(bot)
    bot.open().start("/bot run --stage-list CPU-Slow")
    bot.open().say("/bot run", wait_for_runs=False)
    [(waiting,)] = bot.server.sql("SELECT max(id) FROM runs")
    live = ["/", "/queue", "/runs", f"{REPOSITORY}/branches/main", f"/runs/{waiting - 1}", f"/runs/{waiting}",
            f"{REPOSITORY}/pulls/{bot.number}"]
    others = [f"{REPOSITORY}/branches/main?from={commits[len(commits) // 2]}", f"/runs?before={RUNS // 2}",
              "/runs?author=nobody", "/runs?branch=main&verdict=cancelled", f"/runs?pull={1000 + RUNS // 24}",
              f"/runs/{RUNS + 2}", f"/runs/{RUNS + 2}.json", f"{REPOSITORY}/flaky", f"{REPOSITORY}/history",
              *(f"{REPOSITORY}/history?test={quote(test)}" for test in ("./flaky 0", "./check 20")),
              f"{REPOSITORY}/waivers", "/metrics"]
    return live, others


def time_pages(server, addresses):
    """Returns the longest of the first answers' times, and of the medians of five more."""
    longest = 0.0
    for address in addresses:
        times = []
        for _ in range(6):
            started = time.perf_counter()
            status = server.request(address).status
            times.append(time.perf_counter() - started)
            assert status == 200, (address, status, server.log[-2000:])
        first, later = times[0], statistics.median(times[1:])
        print(f"  first {first * 1000:6.1f} ms, then {later * 1000:6.1f} ms  {address[:70]}")
        longest = max(longest, first, later)
    return longest


def keep_pages_open(port, addresses, stop, answers):
    """Asks as pages/live.js does. It has a process of its own, so that it does not hold up the deliveries' client."""
    def follow(address):
        etag, received, pause = "", time.monotonic(), random.uniform(0, POLL_S)
        while not stop.wait(pause):
            age_ms = round((time.monotonic() - received) * 1000)
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", address, None,
                                   {"Accept": "text/html", "If-None-Match": etag, "Proctor-Page-Age": str(age_ms)})
                response = connection.getresponse()
                response.read()
            assert response.status in (200, 304), (address, response.status)
            if response.status == 200:
                etag, received = response.headers["ETag"], time.monotonic() - int(response.headers["Age"])
            with answers.get_lock():
                answers.value += 1
            pause = POLL_S * random.uniform(0.8, 1.2)

    with ThreadPoolExecutor(len(addresses)) as pages:
        list(pages.map(follow, addresses))


def time_deliveries(bot):
    times = []
    for _ in range(DELIVERIES):
        comment = bot.forge.add_comment(1, "writer", "/bot help")
        body = json.dumps(bot.forge.comment_payload(comment)).encode()
        headers = signed("issue_comment", body)
        started = time.perf_counter()
        status = bot.server.request("/hooks/forge", body, headers).status
        times.append(time.perf_counter() - started)
        assert status == 202
        time.sleep(DELIVERY_GAP_S)
    return times


def time_deliveries_beside_pages(bot, live):
    # Half of the pages share a few addresses, and each of the others has its own.
    addresses = [live[page % len(live)] if page % 2 else f"/runs?before={RUNS - page}" for page in range(LIVE_PAGES)]
    processes = multiprocessing.get_context("spawn")
    stop, answers = processes.Event(), processes.Value("i", 0)
    readers = processes.Process(target=keep_pages_open, args=(bot.server.port, addresses, stop, answers))
    readers.start()
    try:
        wait_until(lambda: answers.value >= LIVE_PAGES or not readers.is_alive())
        return time_deliveries(bot)
    finally:
        stop.set()
        readers.join()
        assert readers.exitcode == 0


def describe(name, times):
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
    print(f"  deliveries {name}: median {median * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms")
    return median, p99


def measure(folder):
    project = Project(folder)
    bot = BotThread(project)
    try:
        started = time.perf_counter()
        live, others = set_up(project, bot)
        print(f"  {RUNS:,} runs, set up in {time.perf_counter() - started:.0f} s")
        longest = time_pages(bot.server, live + others)
        alone, beside = [], []
        for _ in range(2):
            alone += time_deliveries(bot)
            beside += time_deliveries_beside_pages(bot, live)
    finally:
        bot.close()
    (median_alone, _), (median, p99) = describe("alone", alone), describe(f"with {LIVE_PAGES} live pages", beside)
    return [(f"each page answers in 200 ms with {JUDGED_RUNS:,} runs", longest < 0.2 and RUNS >= JUDGED_RUNS),
            ("live pages add at most 1 ms or a quarter to the median delivery",
             median <= median_alone + max(0.001, median_alone / 4)),
            ("p99 of deliveries under 100 ms with live pages", p99 < 0.1)]
