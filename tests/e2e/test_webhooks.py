"""Several destinations, their formats and events, and the secrecy of their addresses."""

import json
import socket
import ssl
import subprocess
import threading

import pytest

from receiver import Receiver

HOSTILE = 'Error: <!channel> <@U1> @here <at>Ann</at> "q" \\ ``` & [x](https://example.invalid) \U0001f41b'
GITHUB = dict(GITHUB_SERVER_URL="https://github.example", GITHUB_REPOSITORY="acme/engine", GITHUB_RUN_ID="7")
JOB_URL = "https://github.example/acme/engine/actions/runs/7"


def failing(project, errors):
    for number, error in enumerate(errors):
        project.write(f"error{number}", error + "\n")
    project.script("fail", 'cat "error$1"; exit 1')
    project.stage("CPU-A", "true", *[f"./fail {number}" for number in range(len(errors))])


def test_each_destination_gets_its_own_format_headers_and_events(project, receiver):
    failing(project, ["Error: no kernel"])
    project.config(webhooks=[
        {"url_env": "RESULTS", "headers_env": {"Authorization": "AUTH"}, "events": ["run.finished"]},
        {"url_env": "CHAT", "format": "slack", "when": "failure"},
        {"url_env": "STATUS", "format": "github-status"},
        {"url_env": "ABSENT", "format": "teams"}])
    project.commit()
    env = dict(RESULTS=receiver.at("/results"), AUTH="Bearer abc", CHAT=receiver.at("/chat"),
               STATUS=receiver.at("/statuses/{commit}"), **GITHUB)
    run = project.run("--label", "kind=nightly", "--webhook", receiver.at("/a"), "--webhook", receiver.at("/b"),
                      code=1, **env)
    assert "ABSENT is not set, so this webhook is left out" in run.err
    assert len(receiver.bodies("/a")) == len(receiver.bodies("/b")) == 3
    (result,) = receiver.bodies("/results")
    assert (result["labels"], result["job_url"], result["uid"]) == ({"kind": "nightly"}, JOB_URL, run.json["uid"])
    assert {name: count for name, count in result["totals"].items() if count} == {"tests": 2, "passed": 1, "failed": 1}
    assert {request.path for request in receiver.requests if "Authorization" in request.headers} == {"/results"}
    (chat,) = receiver.bodies("/chat")
    assert chat["text"] == "project: run 1 failed: 1 passed, 1 failed"
    assert all(text in json.dumps(chat) for text in ["no kernel", "./fail 0 in CPU-A", JOB_URL, "kind=nightly"])
    statuses = "/statuses/" + project.git("rev-parse", "HEAD")
    assert [(body["state"], body["context"], body["target_url"]) for body in receiver.bodies(statuses)] == [
        ("pending", "proctor", JOB_URL), ("failure", "proctor", JOB_URL)]

    project.run("--test", "true", **env)
    assert len(receiver.bodies("/chat")) == 1
    assert receiver.bodies(statuses)[-1]["context"] == "proctor/partial/CPU-A"
    project.proctor("show", "1", **env)
    assert len(receiver.bodies("/chat")) == 1
    project.proctor("show", "1", "--notify", **env)
    assert len(receiver.bodies("/chat")) == 2


def test_chat_messages_keep_to_their_limits_and_mention_nobody(project, receiver):
    failing(project, [HOSTILE] + [f"Error: {letter * 3} " + '<&"' * 300 for letter in "abcdefgh"])
    project.run("--webhook", receiver.at("/slack"), "--webhook-format", "slack",
                "--webhook", receiver.at("/teams"), "--webhook-format", "teams", code=1, **GITHUB)
    for request in receiver.requests:
        text = request.raw.decode()
        assert not any(mention in text for mention in ["<!channel", "<@U1", "@here", "<at>"])
        assert "and 4 more errors" in text and "Ann" in text and len(request.raw) < 28_000
    (slack,), (teams,) = receiver.bodies("/slack"), receiver.bodies("/teams")
    texts = [block["text"] for block in slack["blocks"]]
    assert all(0 < len(text["text"]) <= 3000 and text["verbatim"] for text in texts)
    assert all(text["text"].count("```") == 2 and "<" not in text["text"] for text in texts[1:-1])
    (attachment,) = teams["attachments"]
    assert (teams["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert {element["type"] for element in attachment["content"]["body"]} == {"RichTextBlock"}
    assert attachment["content"]["actions"][0]["url"] == JOB_URL


def test_a_template_gives_valid_json_whatever_a_test_prints(project, receiver):
    failing(project, ['Error: "q" \\ \t{{run}} <b>', "Error: <!channel>"])
    project.write("message.json", """\
        {"run": {{run}}, "full": {{ full }}, "dirty": {{dirty}}, "timeouts": {{totals.timeout}}, "url": {{job_url}},
         "labels": {{labels}}, "text": "{{message.text}}", "hung": "{{#totals.timeout}}yes{{/totals.timeout}}",
         "logs": [{{#stages}}{{#tests}}"{{{log_tail}}}"{{^last}},{{/last}}{{/tests}}{{/stages}}]}""")
    project.config(webhooks=[{"url_env": "OTHER", "template": "message.json"}])
    project.run("--label", "a=b=c", code=1, OTHER=receiver.at("/other"))
    (body,) = receiver.bodies("/other")
    assert body.pop("text").startswith("project: run 1 failed\n1 passed, 2 failed\n")
    assert body == {"run": 1, "full": True, "dirty": False, "timeouts": 0, "url": None, "labels": {"a": "b=c"},
                    "hung": "", "logs": ["", 'Error: "q" \\ \t{{run}} <b>\n', "Error: <\u200b!channel>\n"]}


def test_only_the_proctor_format_decides_the_exit_status(project, receiver):
    project.stage("CPU-A", "true")
    receiver.answer = lambda request: (404, {}, "channel_is_archived")
    chat = project.run("--webhook", receiver.url, "--webhook-format", "slack")
    assert "warning: the result did not reach" in chat.err and 'HTTP 404: "channel_is_archived"' in chat.err
    assert "channel_is_archived" in project.run("--webhook", receiver.url, code=3).err


def test_addresses_and_headers_reach_no_test_log_report_or_store(project, receiver):
    project.config(webhooks=[{"url_env": "RESULTS", "headers_env": {"X-Api": "AUTH"}}])
    env = dict(RESULTS=receiver.at("/T0K3NT0K3N"), AUTH="Bearer s3cr3ts3cr3t")
    project.write(project.scratch / "leak", " ".join(env.values()))
    project.script("look", 'env > "$S/seen"; cat "$S/leak"; exit 1')
    project.stage("CPU-A", "./look")
    receiver.answer = lambda request: (403, {}, f"no {request.path} for {request.headers['X-Api']}")
    run = project.run("--junit", "out.xml", "--html", "out.html", code=1, **env)
    assert 'the webhook RESULTS: HTTP 403: "no *** for ***"' in run.err
    files = [project.scratch / "seen", *(path for path in project.root.rglob("*") if path.is_file())]
    for written in [run.out.encode(), run.err.encode(), *(path.read_bytes() for path in files)]:
        assert b"T0K3NT0K3N" not in written and b"s3cr3ts3cr3t" not in written


def test_a_run_that_cannot_start_tells_chats_and_those_who_ask(project, receiver):
    project.stage("CPU-A", "true")
    project.config(webhooks=[{"url_env": "CHAT", "format": "teams", "when": "failure"}, {"url_env": "PLAIN"},
                             {"url_env": "ASKS", "events": ["run.refused"]}])
    project.proctor("run", "--stage-list", "CPU-Z", code=2, CHAT=receiver.at("/chat"), PLAIN=receiver.at("/plain"),
                    ASKS=receiver.at("/asks"))
    (chat,), (asked,) = receiver.bodies("/chat"), receiver.bodies("/asks")
    assert "could not start" in json.dumps(chat) and "CPU-Z" in json.dumps(chat)
    assert (asked["event"], asked["verdict"]) == ("run.refused", "not_run") and "CPU-Z" in asked["reason"]
    assert receiver.bodies("/plain") == []


@pytest.mark.parametrize("webhook, message", [
    ({"url": "https://hooks.example/hush"}, "an address is a secret"),
    ({"url_env": "https://hooks.example/hush"}, "takes the name of an environment variable"),
    ({"url_env": "U", "headers_env": {"Authorization": "Bearer hush"}}, "takes the name of an environment variable"),
    ({"url_env": "U", "format": "slak"}, "did you mean 'slack'"),
    ({"url_env": "U", "events": ["run.finish"]}, "did you mean 'run.finished'"),
    ({"url_env": "U", "format": "slack", "template": "open"}, "keep 'format' or 'template'"),
    ({"url_env": "U", "template": "absent.json"}, "absent.json"),
    ({"url_env": "U", "template": "open"}, "not a Mustache template"),
    ({"url_env": "NO_ADDRESS"}, "NO_ADDRESS: give a full address"),
    ({"url_env": "TWO_LINES"}, "TWO_LINES holds a line break")])
def test_a_wrong_destination_is_refused_before_any_test_runs(project, webhook, message):
    project.stage("CPU-A", "true")
    project.write("open", "{{#stages}}")
    project.config(webhooks=[webhook])
    refused = project.proctor("run", code=2, NO_ADDRESS="hush", TWO_LINES="http://hush\nX: y")
    assert message in refused.err and "hush" not in refused.err


@pytest.mark.parametrize("answer", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 202 OK\r\nContent-Length: 9\r\n\r\nok"])
def test_a_2xx_is_a_delivery_although_its_body_never_ends(project, answer):
    project.stage("CPU-A", "true")
    project.config(webhooks=[{"url_env": "U", "events": "run.finished"}], webhook={"attempts": 1, "timeout_s": 600})
    held = []

    def serve():
        held.append(listener.accept()[0])
        held[0].recv(65536)
        held[0].sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        project.run(U=f"http://127.0.0.1:{listener.getsockname()[1]}/")
    held[0].close()


def test_a_private_certificate_is_trusted_as_curl_trusts_it(project):
    project.stage("CPU-A", "true")
    project.config(webhook={"attempts": 1})
    key, certificate = project.scratch / "key.pem", project.scratch / "lab.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                    "-subj", "/CN=lab", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Receiver()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        flags = ["--webhook", server.url.replace("http:", "https:")]
        assert "SSL_CERT_FILE" in project.run(*flags, code=3, SSL_CERT_FILE="", CURL_CA_BUNDLE="").err
        project.run(*flags, SSL_CERT_FILE=str(certificate), CURL_CA_BUNDLE="")
        project.run(*flags, SSL_CERT_FILE=str(key), CURL_CA_BUNDLE=str(certificate))


def test_a_stage_on_other_hardware_or_with_fewer_tests_has_a_status_of_its_own(project, receiver):
    project.stage("B200-X", "true", "echo")
    project.config(webhooks=[{"url_env": "STATUS", "format": "github-status",
                              "events": ["stage.finished", "run.finished"]}])
    project.run("--any-gpu", "--inventory", project.inventory(1), STATUS=receiver.at("/s"))
    project.run("--test", "true", "--inventory", project.inventory(1, "NVIDIA B200"), STATUS=receiver.at("/s"))
    project.run("--inventory", project.inventory(1, "NVIDIA B200"), STATUS=receiver.at("/s"))
    assert [body["context"] for body in receiver.bodies("/s")] == [
        "proctor/any-gpu/stage/B200-X", "proctor/any-gpu/B200-X", "proctor/partial/stage/B200-X",
        "proctor/partial/B200-X", "proctor/stage/B200-X", "proctor"]


def test_the_link_to_the_job_holds_no_password(project):
    project.stage("CPU-A", "true")
    assert project.run(BUILD_URL="https://ci:hunter2@ci.test/job/a@2").json["job_url"] == "https://ci.test/job/a@2"


def test_check_reads_the_templates(project):
    project.stage("CPU-A", "true")
    project.config(webhooks=[{"url_env": "CHAT", "template": "message.json"}])
    assert "message.json" in project.proctor("check", code=1).err
    project.write("message.json", "{{#stages}}")
    assert "not a Mustache template" in project.proctor("check", code=1).err
    project.write("message.json", '{"text": "{{message.text}}"}')
    project.proctor("check")


def test_an_echoed_login_is_masked(project, receiver):
    project.stage("CPU-A", "true")
    receiver.answer = lambda request: (401, {}, f"{request.headers['Authorization']} is wrong")
    refused = project.run("--webhook", receiver.url.replace("//", "//ci:hunter%402@"), code=3)
    assert 'HTTP 401: "Basic *** is wrong"' in refused.err
