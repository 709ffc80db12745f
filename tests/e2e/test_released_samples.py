"""What an earlier release left on disk must go on working. tests/samples/dd8ea74/README.md describes the samples.

These tests put a sample where that release kept it, and then look only at what Proctor shows and does.
"""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from bot_thread import BotThread
from golden import Transcript, make_repeatable
from harness import H100, ROOT, wait_until

SAMPLES = ROOT / "tests/samples/dd8ea74"
# This is the newest run that had ended on the sample's server.
LAST_ENDED_RUN = 5

# This Slurm has forgotten the sample's jobs. It runs a new job in the background, and lists it in $S/jobs.
SBATCH = """
    while case "$1" in --comment=*) comment=${1#*=} ;; --*) ;; *) false ;; esac; do shift; done
    id=$((100 + $(ls "$S/jobs" | wc -l)))
    rest="n1|gpu|N/A|None|c|normal|a|u|10:00|$comment|"
    note() { echo "$id|$1|$rest" > "$S/next.$id" && mv "$S/next.$id" "$S/jobs/$id"; }
    note RUNNING
    (SLURMD_NODENAME=n1 sh "$@"; note COMPLETED) < /dev/null > slurm.out 2>&1 &
    echo "$id"
"""
SQUEUE = 'find "$S/jobs" -type f -exec cat {} +'


class Sample:
    def __init__(self, name, project, **addresses):
        self.folder = SAMPLES / name
        self.project = project
        self.places = {"TMP": project.root.parent, **addresses}
        (project.root / "proctor.yml").unlink()
        self.repository("project.git-export", project.root)
        project.git("checkout", "--force", "main")

    def text(self, name):
        text = (self.folder / name).read_text()
        for placeholder, place in self.places.items():
            text = text.replace(f"@{placeholder}@", str(place))
        return text

    def repository(self, name, path, *options):
        self.project.git("init", "-b", "main", *options, path)
        subprocess.run(["git", "fast-import", "--quiet"], input=(self.folder / name).read_bytes(), cwd=path,
                       env=self.project.env, check=True)

    def database(self, name, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(self.text(name))

    def store(self, folder):
        self.database("store.sql", folder / "store.db")
        (folder / ".gitignore").write_text("*\n")


@pytest.fixture
def stored(project):
    make_repeatable(project).gpus(H100, H100)
    Sample("store", project).store(project.root / ".proctor")
    return Transcript(project, stored=True)


def test_every_stored_run_is_shown(stored):
    stored.both("runs")
    for run in range(1, 9):
        stored(f"show {run} -v")
        stored(f"show {run} --json")
    stored.assert_matches("samples/store-runs")


def test_stored_runs_are_reported_again(stored, receiver):
    for run in (2, 8):
        stored(f"show {run} --junit ../junit-{run}.xml --summary ../summary-{run}.md")
        stored.file(f"../junit-{run}.xml")
        stored.file(f"../summary-{run}.md")
    stored(f"show 3 --webhook {receiver.url}", PROCTOR_WEBHOOK_SECRET="hush")
    stored.deliveries(receiver.requests)
    stored.assert_matches("samples/store-reports")


def test_the_store_gives_history_flaky_tests_and_estimates(stored):
    stored("history '*'")
    for test in ("copy", "once", "test_cases"):
        stored(f"history {test} --json")
    stored.both("flaky")
    stored("plan --post-merge -v")
    stored("plan --add-multi-gpu-test --json")
    stored("durations update")
    stored.file("test_lists/durations.json")
    stored("waive add --from-run 2 --reason 'bug 10' --dry-run")
    stored("prune --keep 3")
    stored("runs")
    stored.assert_matches("samples/store-history")


@pytest.mark.usefixtures("stored")
def test_new_runs_reuse_stored_passes_and_are_labelled_from_stored_results(project):
    say = Transcript(project)
    (project.scratch / "speed").write_text("150")
    say("run -j 1 --reuse-test --test ./copy --test ./fresh")
    project.git("checkout", "change")
    say("run -j 1 --disable-fail-fast --test ./fresh --test './once gpu' --test './old a'")
    say.assert_matches("samples/store-new-runs")


@pytest.fixture
def old_server(project, receiver):
    """The sample's server and its forge. The server is not started yet."""
    make_repeatable(project).gpus(H100, H100)
    bot = BotThread(project)
    sample = Sample("server", project, FORGE=bot.forge.url, WEBHOOK=receiver.url)
    private = bot.server.state / "private"
    sample.database("bot.sql", private / "bot.db")
    sample.store(private / "stores/acme/engine")
    sample.repository("mirror.git-export", private / "mirrors/acme/engine.git", "--bare")
    forge = json.loads(sample.text("forge.json"))
    bot.forge.tip, bot.forge.statuses = forge["tip"], forge["statuses"]
    bot.forge.pulls = {pull["number"]: pull for pull in forge["pulls"]}
    bot.forge.comments = {comment["id"]: comment for comment in forge["comments"]}
    bot.forge.last_id = max(bot.forge.comments)
    bot.server.config.update(limits={"jobs": 1, "runs": 1}, webhook=receiver.url, pages="public")
    bot.server.env["PROCTOR_WEBHOOK_SECRET"] = "hush"
    yield bot
    bot.close()


def test_a_server_shows_its_old_runs_and_knows_its_old_commands(project, old_server):
    server = old_server.server.start()
    shown = Transcript(project, stored=True)
    for run in range(1, LAST_ENDED_RUN + 1):
        shown.add(f"GET /runs/{run}.json", server.request(f"/runs/{run}.json").text)
        assert server.request(f"/runs/{run}").status == 200
        assert f'runs/{run}"' in server.request("/").text
    shown.assert_matches("samples/server-old-runs")
    first_command = old_server.forge.comment_payload(old_server.forge.comments[101])
    assert server.deliver("issue_comment", first_command).text == "Known already.\n"


def test_a_server_carries_out_its_queue_inbox_and_outbox(project, old_server, receiver):
    shown = Transcript(project)
    # The transcript leaves out what the forge held already.
    shown.forge(old_server.forge)
    shown.parts.clear()
    old_server.let_go()
    server = old_server.server.start()
    # Each run gets a wait of its own, since the whole queue may take long on a busy machine.
    for left in range(12, -1, -1):
        wait_until(lambda: server.metrics()['runs{state="waiting"}'] <= left)
    server.await_quiet()
    shown.heading("what has changed on the forge")
    shown.forge(old_server.forge)
    old = [request for request in receiver.requests if request.body["run"] <= LAST_ENDED_RUN]
    results = [request.body for request in receiver.requests[len(old):] if request.body["event"] == "run.finished"]
    for result in sorted(results, key=lambda result: result["run"]):
        shown.heading(f"run {result['run']} of {result['series']}: {result['verdict']}")
        shown.add("tests", "".join(f"{stage['name']}: {test['id']}: {test['outcome']}, {len(test['attempts'])} x\n"
                                   for stage in result["stages"] for test in stage["tests"]))
    shown.heading("the deliveries that the webhook was owed")
    shown.deliveries(old)
    shown.assert_matches("samples/server-queue")
    # Run 11 has high priority, run 16 was interrupted, run 8 is another person's, and run 14 is post-merge.
    assert [result["run"] for result in results] == [11, 16, 8, 6, 7, 9, 10, 12, 13, 15, 14, 17]


def test_resume_adopts_the_results_in_the_journals(project):
    make_repeatable(project).gpus(H100)
    sample = Sample("slurm", project)
    sample.store(project.root / ".proctor")
    for path in (sample.folder / "jobs").rglob("*"):
        if path.is_file():
            project.write(f".proctor-jobs/{path.relative_to(sample.folder / 'jobs')}", sample.text(path).encode())
    (project.scratch / "jobs").mkdir()
    for name, body in {"sbatch": SBATCH, "squeue": SQUEUE, "scancel": "", "sinfo": "", "sacct": ""}.items():
        project.script(project.scratch / "bin" / name, body)
    before = Transcript(project, stored=True)
    before("show 1 -v")
    before("show 1 --json")
    before.assert_matches("samples/slurm-abandoned")

    resumed = project.run("--resume", 1, "-j", 1, code=1)
    assert project.noted("ran") == ["after"] and project.noted("started") == [], "nothing adopted runs again"
    assert resumed.log("./fails") == "AssertionError: 1 != 2\n"
    assert not list((project.root / ".proctor-jobs").glob("*/job-*"))
    after = Transcript(project)
    # Either of the two new jobs may be submitted first.
    after.mask(r"job 10[01] on", "job <new> on")
    after("show 1 -v")
    after("show 1 --json")
    after.assert_matches("samples/slurm-resumed")
    adopted = Transcript(project, stored=True)
    for test in ("test_cases.py", "./copy", "./fails"):
        adopted.both(f"history {test}")
    adopted.assert_matches("samples/slurm-history")
