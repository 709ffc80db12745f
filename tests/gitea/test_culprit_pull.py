"""Gitea knows only the last commit of a merge, so the server must work out whose the others are."""

import pytest

from harness import wait_until


@pytest.mark.parametrize("style", ["squash", "rebase", "direct"])
def test_the_culprits_pull_request_is_found_after_each_kind_of_merge(gitea, project, bot, style):
    bot.server.repository["post_merge"] = True
    project.script("check", 'if [ -e broken ]; then echo "Error: it is broken"; exit 1; fi')
    project.stage("CPU-One", "./check")
    bot.publish()

    def land(*words):
        project.git("push", gitea.push_url(bot.name, "writer"), *words)

    project.write("first", "")
    project.commit()
    land("change:main")
    wait_until(lambda: bot.state() == "success")
    bot.server.stop()  # so that the culprit gets no run of its own

    project.write("broken", "")
    project.git("add", "-A")
    project.git("commit", "-m", "Break it")
    if style == "direct":
        land("change:main")
    project.write("later", "")
    project.commit()
    land("change")
    project.git("checkout", "-b", "beside", "HEAD~1" if style == "direct" else "HEAD~2")
    project.write("beside", "")
    project.commit()
    land("beside:main")
    bot.api("POST /pulls", "writer", head="change", base="main", title="A change")

    def merge():
        try:
            bot.api("POST /pulls/1/merge", "writer", Do="rebase" if style == "direct" else style)
        except AssertionError as error:  # Gitea answers 405 while it checks for conflicts
            assert "405" in str(error)
        return bot.api("GET /pulls/1")["merged"]

    wait_until(merge)
    bot.server.start()
    wait_until(lambda: "the culprit is" in bot.server.log)
    bot.server.await_quiet()
    assert [reply.splitlines()[1] for reply in bot.replies] == (
        [] if style == "direct" else ["### This pull request broke `main`"])
