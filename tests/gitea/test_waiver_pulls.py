"""The bot pushes a branch to a real Gitea, and opens a pull request from it."""

from harness import wait_until


def test_a_comment_opens_one_pull_request_that_merges_into_a_protected_branch(project, bot):
    project.stage("CPU-One", "./note a", "false")
    project.write("waives/waives.txt", "# None so far.\n")
    bot.publish()
    bot.api("POST /branch_protections", rule_name="main", enable_status_check=True, status_check_contexts=["proctor"])
    bot.open()
    assert "failed" in bot.say("/bot run --disable-fail-fast")
    (project.scratch / "ran").unlink()

    bot.api("POST /branch_protections", rule_name="proctor/**", enable_push=False)
    assert "The bot may not push its branch" in bot.say("/bot waive false --reason 'bug 7'")
    bot.api("DELETE /branch_protections/proctor%2F**")

    assert f"[#2]({bot.gitea.url}/{bot.name}/pulls/2) proposes" in bot.say("/bot waive false --reason 'bug 7'")
    assert "already proposes" in bot.say("/bot waive false --reason again", "lead")
    project.git("checkout", "main")
    project.write("waives/waives.txt", "# In conflict.\n")
    project.commit()
    bot.api("PATCH /branch_protections/main", enable_push=True)
    project.git("push", bot.gitea.push_url(bot.name, "writer"), "main")
    bot.say("/bot waive false --reason again", "lead")
    wait_until(lambda: bot.state(bot.api("GET /pulls/2")["head"]["sha"]) == "success" and
               bot.api("GET /pulls/2")["merge_base"] == bot.head)
    assert sorted(pull["number"] for pull in bot.api("GET /pulls?state=all")) == [1, 2]
    pull = bot.api("GET /pulls/2")
    assert (pull["title"], pull["user"]["login"]) == ("Waive false", "bot") and "`lead` asked" in pull["body"]
    assert project.noted("ran") == []

    wait_until(lambda: bot.api("GET /pulls/2")["mergeable"])
    bot.api("POST /pulls/2/merge", "writer", Do="squash")
    assert bot.api("GET /raw/waives/waives.txt") == "# In conflict.\nfull:CPU/false SKIP (bug 7) # owner=@writer\n"
