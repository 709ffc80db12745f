"""The two changes that the gate is built for, on a project whose target branch has a green post-merge run."""

import re

import pytest

from harness import wait_until

WAIVES = "waives/waives.txt"
# Notes its GPU, fails if another copy has that GPU too, and fails its second run if $S/fail-once exists.
MENDED = """mkdir "$S/gpu-$CUDA_VISIBLE_DEVICES" || exit 9
echo mended >> "$S/ran"; sleep 0.1; rmdir "$S/gpu-$CUDA_VISIBLE_DEVICES"
if rm "$S/fail-once" 2>/dev/null; then echo 'AssertionError: logits differ'; exit 1; fi"""


@pytest.fixture
def proven(project, bot):
    """Publishes the project, and waits for main's post-merge run."""
    bot.server.config["inventory"] = project.inventory(2)
    bot.server.repository["post_merge"] = True
    project.write(".gitignore", "build/\n")
    project.script("compile", 'mkdir -p build && echo engine > build/lib && echo build >> "$S/ran"')
    project.script("use", 'test -s build/lib && echo "$1" >> "$S/ran"')
    project.script("mended", "test -s build/lib || exit 8\n" + MENDED)
    project.stage("CPU-Format", run=["true"], outputs=[])
    project.stage("CPU-Build", run=["./compile"], inputs={"only": ["compile", "*.cpp"]}, outputs=["build"])
    needs = ["CPU-Format", "CPU-Build"]
    project.stage("H100-Attention", "./use mla", "./use gqa", "./mended", "./use broken", needs=needs)
    project.stage("H100-Norm", "./use rms", "./use layer", "./use group", needs=needs, shards=2)
    project.stage("H100-2_GPUs-Post-Merge", "./use all_reduce", needs=needs)
    project.write("test_lists/qa.txt", "./use soak\n")
    project.write(WAIVES, "./mended SKIP (bug 7)\n./use broken SKIP (bug 8)\n")
    bot.publish()
    project.write("code.cpp", "int a;\n")
    project.commit()
    project.git("push", bot.gitea.push_url(bot.name, "writer"), "change:main")
    wait_until(lambda: bot.state() == "success")
    bot.server.await_quiet()
    (project.scratch / "ran").unlink()
    return bot


def description(bot):
    statuses = bot.api(f"GET /commits/{bot.head}/status")["statuses"]
    return next(status["description"] for status in statuses if status["context"] == "proctor")


def test_deleting_a_waiver_runs_only_that_test_three_times_for_a_full_verdict(project, proven):
    base = proven.head
    project.write(WAIVES, "./use broken SKIP (bug 8)\n")
    proven.open()
    reply = proven.say("/bot run")
    assert project.noted("ran") == ["mended"] * 3
    assert "passed\n" in reply and "3 of 3 passed" in reply and "Reuse saved about" in reply
    assert proven.state() == "success" and base[:7] in description(proven)


def test_one_failure_of_the_unwaived_test_is_red_with_the_tally_and_the_error(project, proven):
    (project.scratch / "fail-once").touch()
    project.write(WAIVES, "./use broken SKIP (bug 8)\n")
    proven.open()
    reply = proven.say("/bot run")
    assert project.noted("ran") == ["mended"] * 3 and proven.state() == "failure"
    for text in (reply, description(proven)):
        assert "2 of 3 passed" in text and "AssertionError: logits differ" in text
    assert "5 of 6 passed" in proven.say("/bot retry") and proven.state() == "failure"


def test_editing_a_qa_list_is_green_without_a_gpu_test_and_says_how_to_try_it(project, proven):
    project.write("test_lists/qa.txt", "./use soak\n./use long_context\n")
    proven.open()
    reply = proven.say("/bot run")
    assert proven.state() == "success" and project.noted("ran") == []
    [command] = re.findall(r"^ *(/bot run --list qa .*)", reply, re.MULTILINE)
    assert "passed" in proven.say(command)
    assert project.noted("ran") == ["long_context"] and proven.state() == "success"
