"""The server's webhooks: the operator's alone, and never held up by a refusal."""

import json

from harness import wait_until


def test_the_operators_destinations_get_results_and_their_secrets_stay_with_the_server(project, bot, receiver):
    template = project.write(project.scratch / "message.json", '{"verdict": "{{verdict}}", "run": {{run}}}')
    bot.server.config["webhooks"] = [
        {"url_env": "RESULTS_URL", "headers_env": {"Authorization": "RESULTS_AUTH"}},
        {"url_env": "CHAT_URL", "format": "slack"},
        {"url_env": "OTHER_URL", "template": str(template)},
        {"url_env": "UNSET_URL"}]
    bot.server.config["tests"]["env"] += ["*_URL", "*_AUTH"]
    bot.server.env.update(RESULTS_URL=receiver.at("/T0K3NT0K3N"), RESULTS_AUTH="Bearer s3cr3ts3cr3t",
                          CHAT_URL=receiver.at("/chat"), OTHER_URL=receiver.at("/other"),
                          PROJECT_URL=receiver.at("/project"))
    receiver.answer = lambda request: (
        (200, {}) if request.headers["X-Proctor-Event"] == "run.finished" else (404, {}, f"no route {request.path}"))
    project.config(webhooks=[{"url_env": "PROJECT_URL"}])
    project.stage("CPU-One", "env")
    bot.open().post("/bot run")
    wait_until(lambda: bot.state() == "success")
    bot.server.await_quiet()
    assert receiver.bodies("/T0K3NT0K3N")[-1]["verdict"] == "passed"
    assert [body["text"] for body in receiver.bodies("/chat")] == ["acme/engine: run 1 passed: 1 passed"]
    assert receiver.bodies("/other") == [{"verdict": "passed", "run": 1}]
    assert receiver.bodies("/project") == []
    written = [path.read_bytes() for path in project.root.parent.rglob("*") if path.is_file()]
    written.append(json.dumps([request.body for request in receiver.requests]).encode())
    assert any(b"PROJECT_URL=" in text for text in written) and any(b"no route ***" in text for text in written)
    assert not any(b"T0K3NT0K3N" in text or b"s3cr3ts3cr3t" in text for text in written)
