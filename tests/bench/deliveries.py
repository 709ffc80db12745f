"""1,000 signed commands from 20 clients at once, each on a new connection"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("e2e", "support")]

from bot_server import signed  # noqa: E402
from bot_thread import BotThread  # noqa: E402
from harness import Project  # noqa: E402

COUNT = 1000
CLIENTS = 20
PULLS = 50
# Real payloads describe the repository, the issue and each person at length.
PADDING = "x" * 12_000


def measure(folder):
    bot = BotThread(Project(folder))
    try:
        bot.project.commit()
        comments = [bot.forge.add_comment(1 + n % PULLS, "writer", "/bot kill") for n in range(COUNT)]
        # The server must learn of these comments only from the deliveries. Otherwise its search for missed comments
        # would hide a lost delivery.
        bot.forge.comments.clear()
        bot.server.start()
        bodies = [json.dumps({**bot.forge.comment_payload(comment), "padding": PADDING}).encode()
                  for comment in comments]

        def deliver(body):
            headers = signed("issue_comment", body)
            started = time.perf_counter()
            status = bot.server.request("/hooks/forge", body, headers).status
            return status, time.perf_counter() - started

        with ThreadPoolExecutor(CLIENTS) as clients:
            statuses, times = zip(*clients.map(deliver, bodies))
        bot.server.await_quiet()
        replies = len({comment["body"].partition("\n")[0] for comment in bot.forge.comments.values()})
        posted = len(bot.forge.comments)
    finally:
        bot.close()
    p99 = statistics.quantiles(times, n=100)[98]
    median, worst = statistics.median(times), max(times)
    print(f"  median {median * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms, worst {worst * 1000:.1f} ms")
    print(f"  {statuses.count(202)} acknowledged, {replies} answered, in {posted} comments")
    return [("p99 under 100 ms", p99 < 0.1),
            ("none lost or doubled", statuses.count(202) == replies == posted == COUNT)]
