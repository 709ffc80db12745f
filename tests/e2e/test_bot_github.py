"""What GitHub's documentation asks of a client: redirects, retries, pauses, permissions and Apps."""

import base64
import subprocess

import pytest

from fake_github import APP_ID, REPOSITORY, TOKEN, FakeGitHub
from harness import wait_until


def check(project, bot, code):
    return project.proctor("serve", "--check", "--config", bot.server.write_config(), code=code, **bot.server.env).err


def serve_git(project, bot):
    bot.forge.git_folder = project.root / ".git"
    bot.server.repository["clone_url"] = f"{bot.forge.url}/{REPOSITORY}.git"


@pytest.fixture
def app(project, bot, tmp_path):
    key = tmp_path / "app.pem"
    subprocess.run(["openssl", "genrsa", "-traditional", "-out", key, "2048"], check=True, capture_output=True)
    bot.forge.install_app(key)
    bot.server.config["forge"]["app_id"] = APP_ID
    del bot.server.env["PROCTOR_FORGE_TOKEN"]
    bot.server.env["PROCTOR_FORGE_APP_KEY"] = key.read_text()
    serve_git(project, bot)
    return key


@pytest.mark.parametrize("old_name_is_taken", [False, True])
def test_a_renamed_repository_is_followed(project, bot, old_name_is_taken):
    project.stage("CPU-One", "./hold a")
    serve_git(project, bot)
    bot.open().start()
    bot.server.await_quiet(runs_too=False)
    bot.forge.rename("other/motor")
    if old_name_is_taken:
        bot.forge.others[REPOSITORY] = 9
    seen = len(bot.forge.requests)
    bot.finish()
    assert bot.state() == "success"
    bot.push()
    assert "Run 2 passed" in bot.say("/bot run") and bot.state() == "success"
    assert not [request.path for request in bot.forge.requests[seen:] if f"{REPOSITORY}/" in request.path]
    payload = bot.forge.comment_payload({**bot.forge.comments[bot.forge.last_id], "body": "/bot run"})
    assert "Ignored" in bot.server.deliver("issue_comment", {
        **payload, "repository": {"id": 9, "full_name": REPOSITORY}}).text

    bot.server.stop()
    bot.server.repository.update(name="other/motor", clone_url=f"{bot.forge.url}/other/motor.git")
    bot.server.start()
    assert "Run 3 passed" in bot.say("/bot run")
    assert [path.name for path in (bot.server.state / "private/stores").iterdir()] == ["acme"]


def test_a_repository_that_was_made_anew_is_served_only_with_its_id(project, bot):
    project.stage("CPU-One", "./note a")
    bot.server.repository["id"] = 9
    project.commit()
    bot.server.start()
    wait_until(lambda: "set 'id: 4242' beside its 'name'" in bot.server.log)
    assert bot.server.request("/healthz").status == 503
    bot.server.stop()
    bot.server.repository["id"] = 4242
    assert "Run 1 passed" in bot.open().say("/bot run")
    assert (bot.server.state / "private/stores/acme/engine-4242/runs/1").is_dir()


def test_the_token_does_not_follow_a_redirect_to_another_host(project, bot):
    other = FakeGitHub()
    bot.forge.intercept = lambda request: (307, {}, {"Location": other.url + request.path})
    project.commit()
    errors = check(project, bot, 1)
    other.close()
    assert "leads to another host" in errors and other.requests == []


def test_a_comment_that_is_refused_once_as_invalid_is_posted_again(project, bot):
    refusals = [(422, {"message": "Validation Failed"})]
    bot.forge.intercept = lambda request: request.method == "POST" and refusals and refusals.pop()
    assert "| Command |" in bot.open().say("/bot help")


def test_a_refused_token_shows_in_healthz_and_loses_no_command(project, bot):
    project.stage("CPU-One", "./note a")
    bot.open().server.await_quiet()
    bot.forge.tokens = {}
    bot.post("/bot run")
    wait_until(lambda: bot.server.request("/healthz").status == 503)
    assert "refuses the bot's credentials" in bot.server.request("/healthz").text
    bot.forge.tokens = {TOKEN: float("inf")}
    bot.server.await_quiet()
    assert "Run 1 passed" in bot.replies[0] and bot.forge.failed_logins == 1
    assert bot.server.request("/healthz").text == "ok\n"


def test_kill_works_during_a_rate_limit_even_behind_a_waiting_command(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    bot.server.await_quiet(runs_too=False)
    bot.forge.intercept = lambda request: (403, {"message": "You have exceeded a secondary rate limit"})
    seen = len(bot.forge.requests)
    bot.post("/bot plan\n/bot kill")
    wait_until(lambda: bot.server.metrics()['runs_ended_total{verdict="cancelled"}'])
    health = bot.server.request("/healthz")
    assert health.status == 200 and "limits the rate" in health.text and len(bot.forge.requests) == seen + 1
    bot.server.process.kill()
    bot.server.process.wait()


def test_check_tries_what_the_token_may_write_and_writes_nothing(project, bot):
    project.commit()
    assert "comments could not be tried" in check(project, bot, 0)
    bot.forge.open_pull(1, bot.head, state="closed")
    assert "ok: acme/engine: the bot may set statuses and write comments" in check(project, bot, 0)
    for permission, refused in (("statuses", "write comments"), ("pull_requests", "set statuses")):
        bot.forge.token_may = {permission}
        assert f"the token may not {refused}" in check(project, bot, 1)
    scopes = {"X-OAuth-Scopes": "repo:status, gist"}
    bot.forge.intercept = lambda request: request.path.endswith("/pulls") and (200, [], scopes)
    assert "lacks the scope 'repo'" in check(project, bot, 1)
    assert bot.forge.statuses == [] and bot.forge.comments == {}


def test_an_app_signs_in_for_the_api_and_git_and_keeps_its_secrets(project, bot, app):
    project.script("look", 'env; cat .git/config; cat /proc/[0-9]*/cmdline; exit 0')
    project.stage("CPU-One", "./look")
    bot.server.config["tests"]["env"].append("*")
    project.commit()
    assert "ok: the App's account, gatekeeper[bot]" in check(project, bot, 0)
    assert "Run 1 passed" in bot.open().say("/bot run") and len(bot.forge.issued) == 2
    bot.forge.tokens.clear()
    bot.push()
    assert "Run 2 passed" in bot.say("/bot run") and (len(bot.forge.issued), bot.forge.failed_logins) == (3, 1)
    bot.post("/bot run", "gatekeeper[bot]")
    bot.server.await_quiet()
    assert bot.replies[-1] == "/bot run"
    secrets = [app.read_text().splitlines()[1], *bot.forge.issued,
               *(base64.b64encode(f"x-access-token:{token}".encode()).decode() for token in bot.forge.issued)]
    written = [path.read_bytes() for path in bot.server.state.rglob("*") if path.is_file()] + [bot.server.log.encode()]
    assert any(b"PATH=" in text for text in written)
    assert not [secret for secret in [*secrets, "PROCTOR_FORGE_APP_KEY"] for text in written if secret.encode() in text]


def test_a_wrong_app_key_is_named_and_never_shown(project, bot, app):
    project.commit()
    for key in (str(app), app.read_text()[:900]):
        bot.server.env["PROCTOR_FORGE_APP_KEY"] = key
        errors = check(project, bot, 2)
        assert "the text of the App's .pem file" in errors and key[40:60] not in errors
    bot.server.env["PROCTOR_FORGE_APP_KEY"] = app.read_text().replace("\n", "\\n")
    check(project, bot, 0)
    bot.server.config["forge"]["app_id"] = APP_ID + 1
    assert "check forge.app_id" in check(project, bot, 1) and bot.forge.failed_logins == 1
