import hashlib
import hmac
import os
import pty
import re
import signal
import subprocess
import threading
import xml.etree.ElementTree as xml

import pytest

from harness import PROCTOR, wait_until

QUICK = {"attempts": 3, "backoff_s": 0.01}


def test_the_webhook_gets_signed_events_in_order(project, receiver):
    project.config(project="demo")
    project.stage("CPU-A", "true")
    project.stage("CPU-B", "true", needs=["CPU-A"])
    result = project.run("--webhook", receiver.url, PROCTOR_WEBHOOK_SECRET="hush")
    assert receiver.events == ["run.started", "stage.finished", "stage.finished", "run.finished"]
    assert [request.body["sequence"] for request in receiver.requests] == [1, 2, 3, 4]
    assert [request.body.get("stage") for request in receiver.requests] == [None, "CPU-A", "CPU-B", None]
    for request in receiver.requests:
        digest = hmac.new(b"hush", request.raw, hashlib.sha256).hexdigest()
        assert request.headers["X-Proctor-Signature-256"] == f"sha256={digest}"
    assert len({request.headers["X-Proctor-Delivery"] for request in receiver.requests}) == 4
    assert receiver.requests[0].body["verdict"] == "running"
    assert receiver.requests[-1].body == {**result.json, "project": "demo", "sequence": 4, "event": "run.finished"}


def test_a_retry_keeps_its_id_and_obeys_retry_after(project, receiver):
    project.config(webhook=QUICK)
    project.stage("CPU-A", "true")
    answers = [(429, {"Retry-After": "1"}), (503, {})]
    receiver.answer = lambda request: answers.pop(0) if answers else (204, {})
    assert "not signed" in project.run("--webhook", receiver.url).err
    first, second, third = receiver.requests[:3]
    assert first.headers["X-Proctor-Delivery"] == third.headers["X-Proctor-Delivery"] and first.raw == third.raw
    assert second.time - first.time >= 1
    assert receiver.events[3:] == ["stage.finished", "run.finished"]


@pytest.mark.parametrize("entry, status, attempts, code", [
    ("true", 500, 3, 3), ("false", 500, 3, 1), ("true", 404, 1, 3)])
def test_an_undelivered_result_is_kept_and_can_be_sent_again(project, receiver, entry, status, attempts, code):
    project.config(webhook=QUICK)
    project.stage("CPU-A", entry)
    receiver.answer = lambda request: (status, {})
    result = project.run("--webhook", receiver.url, code=code)
    assert receiver.events.count("run.finished") == attempts
    assert "show 1 --webhook URL" in result.err and "hush" not in result.err
    lost = receiver.requests[-1]
    project.proctor("show", 1, "--webhook", receiver.url, code=3)
    receiver.answer = lambda request: (200, {})
    project.proctor("show", 1, "--webhook", receiver.url)
    assert receiver.requests[-1].raw == lost.raw
    assert receiver.requests[-1].headers["X-Proctor-Delivery"] == lost.headers["X-Proctor-Delivery"]


def test_a_stuck_receiver_delays_no_test_and_ctrl_c_stops_waiting_for_it(project, receiver):
    project.config(webhook={"timeout_s": 600})
    project.stage("CPU-A", "true")
    project.stage("CPU-B", "true", needs=["CPU-A"])
    release = threading.Event()
    receiver.answer = lambda request: (release.wait(), (200, {}))[1]
    process = project.start("run", "--webhook", receiver.url)
    wait_until(lambda: receiver.requests)
    for line in process.stderr:
        if "Waiting for the webhook" in line:
            break
    assert project.proctor("show", "last", "--json").json["verdict"] == "passed"
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 3
    release.set()


def test_a_receiver_that_never_answers_times_out(project, receiver):
    project.config(webhook={**QUICK, "timeout_s": 0.2})
    project.stage("CPU-A", "true", shards=30)
    release = threading.Event()
    receiver.answer = lambda request: (release.wait(), (200, {}))[1]
    assert "Timeout was reached (3 attempts)" in project.run("--webhook", receiver.url, code=3).err
    release.set()


def test_control_characters_and_markup_in_output_are_escaped(project):
    project.script("noisy", r"printf '\033[2J\033[31m]]> <b>&\000\377 end\n'; exit 1")
    entry = "./noisy '<a b=\"c\">&'"
    project.stage("CPU-X", entry, "true SKIP (<why>)")
    result = project.run("--junit", "report.xml", "--detailed-log", code=1)
    root = xml.parse(project.root / "report.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["2", "1", "0", "1"]
    noisy, waived = root.iter("testcase")
    assert (noisy.get("name"), noisy.findtext("failure")) == (entry, "]]> <b>&\ufffd\ufffd end\n")
    assert waived.find("skipped").get("message") == "waived: <why>"
    assert "\x1b" not in result.err and f"[{entry}] ]]> <b>&" in result.err


def test_output_is_shown_only_with_detailed_log(project):
    project.script("talk", "printf 'one\\ntwo'")
    project.stage("CPU-X", "./talk")
    assert "one" not in project.run().err
    assert "[./talk] one\n[./talk] two\n" in project.run("--detailed-log").err


def on_terminal(project, **env):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [PROCTOR, "run"], cwd=project.root, env={**project.env, "TERM": "xterm", **env}, stdout=theirs, stderr=theirs)
    project.started.append(process)
    os.close(theirs)
    shown = b""
    try:
        while chunk := os.read(ours, 4096):
            shown += chunk
            if b"running" in shown:
                (project.scratch / "seen").touch()
    except OSError:  # the terminal has been closed
        os.close(ours)
    assert process.wait() == 0
    (project.scratch / "seen").unlink()
    return shown.decode()


def test_a_terminal_gets_live_progress_and_colour_unless_refused(project):
    project.script("wait", "until test -e $S/seen; do sleep 0.01; done")
    project.stage("CPU-X", "./wait", timeout_s=60)
    assert "\x1b[32mpassed" in on_terminal(project)
    plain = on_terminal(project, NO_COLOR="1")
    assert "[0/1]" in plain and "\x1b[0m" not in plain


def test_a_junit_report_that_cannot_be_written_is_not_a_pass(project):
    project.stage("CPU-X", "true")
    assert "No space left" in project.run("--junit", "/dev/full", code=3).err


def test_the_page_is_the_same_from_run_and_show_and_does_not_prevent_reuse(project):
    project.stage("CPU-X", "true")
    project.commit()
    project.run("--html", "report.html")
    project.proctor("show", "--html", project.scratch / "again.html")
    # The store rounds times to microseconds, which can move a bar.
    first, again = (re.sub(r"\d+\.\d+|,\d+", "#", page.read_text())
                    for page in (project.root / "report.html", project.scratch / "again.html"))
    assert first == again and 'Run 1 <span class="verdict">passed' in first
    assert project.run("--html", "report.html", "--reuse-test").outcomes == {"true": "reused"}


def test_a_page_that_cannot_be_written_is_not_a_pass(project):
    project.stage("CPU-X", "true")
    assert "--html: " in project.run("--html", "proctor.yml/report.html", code=2).err
    assert "name the same file" in project.run("--html", "report", "--junit", "./report", code=2).err
    assert "show 1 --html FILE" in project.run("--html", "/dev/full", code=3).err


def test_markup_stays_text_in_the_analysis(project):
    line = 'CUDA error: "}]</script>\\u0000 \u2028<!-- \u00e9'
    project.write("output", b"\x1b[31m" + line.encode() + b"\xff\n")
    project.script("t", "cat output; exit 1")
    project.stage("CPU-X", "./t a", "./t b")
    result = project.run("--html", "report.html", "--junit", "report.xml", code=1)
    shown = line.replace("\u2028", "<U+2028>") + "\ufffd"
    assert result.tests["./t a"]["key_lines"] == [result.json["error_groups"][0]["error"]] == [shown]
    assert xml.parse(project.root / "report.xml").findtext(".//failure") == shown + "\n"
    page = (project.root / "report.html").read_text()
    assert page.count("</script>") == page.count("<script") == 2 and "<!--" not in page


def test_the_job_summary_is_appended_and_says_that_the_run_was_partial(project):
    project.script("bad", "echo 'CUDA error: out of memory'; seq 100; exit 1")
    project.stage("CPU-One", "./bad '<b>'", "true")
    summary = project.write(project.scratch / "summary.md", "From an earlier step.\n\n")
    project.run("--stage-list", "CPU-One", "--summary", summary, code=1)
    text = summary.read_text()
    assert text.startswith("From an earlier step.\n\n### Run 1 failed in ") and "This is a partial run" in text
    assert "`./bad '<b>'` failed in `CPU-One`" in text and "| CUDA error: out of memory" in text
    project.proctor("show", "--summary", summary)
    assert summary.read_text() == text + text.partition("\n\n")[2]
