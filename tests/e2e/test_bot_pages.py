import base64
import json
import re

from harness import wait_until

PAGES = ("/", "/runs/1", "/runs/1.json", "/runs/1/logs/a.log",
         "/repos/acme/engine/history", "/repos/acme/engine/waivers")


def signed_in(password):
    return {"Authorization": "Basic " + base64.b64encode(f"proctor:{password}".encode()).decode()}


def test_pages_are_private_unless_the_operator_says_otherwise(project, bot):
    project.stage("CPU-One", "./note a")
    server = bot.server
    bot.open().say("/bot run")
    assert {server.request(path, headers=signed_in("")).status for path in PAGES} == {403}
    server.stop()
    server.env["PROCTOR_PAGES_PASSWORD"] = "hush"
    server.start()
    assert {server.request(path, headers=headers).status for path in PAGES for headers in ({}, signed_in("x"))} == {401}
    assert [server.request(path, headers=signed_in("hush")).status for path in PAGES] == [200, 200, 200, 404, 200, 200]


def test_a_runs_page_links_to_its_logs_and_exposes_no_other_server_file(project, bot):
    project.script("bad", "echo \"<script>in $PWD</script>\"; exit 1")
    project.stage("CPU-One", "./bad")
    bot.server.config.update(pages="public", public_url="https://ci.example.invalid/gpu/")
    assert "(https://ci.example.invalid/gpu/runs/1)" in bot.open().say("/bot run")
    page = bot.server.request("/runs/1")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert str(bot.server.state) not in page.text and "<script>in" not in page.text
    log = bot.server.request(re.search(r'href="/gpu(/runs/1/logs/[^"]+)"', page.text.replace("&#x2F;", "/"))[1])
    assert "<script>in" in log.text and log.headers["Content-Type"].startswith("text/plain")
    run = json.loads(bot.server.request("/runs/1.json").text)
    assert (run["run"], run["verdict"], run["series"]) == (1, "failed", "pull/1")
    for path in ("/runs/2", "/runs/x", "/runs/1/logs/..%2F..%2Fstore.db", "/runs/1/logs/.alive", "/repos/a/b/waivers"):
        assert bot.server.request(path).status == 404


def test_a_runs_json_and_its_logs_show_no_path_of_the_servers(project, bot):
    project.script("bad", 'yes "a line in $PWD and $HOME" | head -n 5000; printf "Error: no end in $PWD"; exit 1')
    project.stage("CPU-One", "./bad")
    bot.server.config.update(pages="public", workspace=str(project.scratch / "work"))
    bot.open().say("/bot run")
    answer = bot.server.request("/runs/1.json").text
    [attempt] = json.loads(answer)["stages"][0]["tests"][0]["attempts"]
    log = bot.server.request(attempt["log"].removeprefix("https://ci.example.invalid")).text
    assert log.count("a line in . and ./workspace-1/tests/home\n") == 5000 and log.endswith("Error: no end in .")
    assert str(bot.server.folder) not in answer + log


def test_the_waivers_are_shown_while_the_forge_is_down_even_after_a_restart(project, bot):
    def waivers(awaited):
        wait_until(lambda: awaited in bot.server.request("/repos/acme/engine/waivers").text)
        return bot.server.request("/repos/acme/engine/waivers")

    project.stage("CPU-One", "./note a", "./note b")
    project.write("waives/waives.txt", "./note a SKIP (bug 5)\n")
    bot.server.config["pages"] = "public"
    bot.server.repository["bug_url"] = "https://bugs.example.invalid/show?id="
    bot.open().say("/bot run")
    bot.server.stop()
    bot.forge.intercept = lambda request: (503, {})
    hidden = project.root.rename(project.scratch / "unreachable")
    bot.server.start()
    page = waivers("cannot reach the forge")
    assert page.status == 200 and "./note a" in page.text
    assert 'href="https://bugs.example.invalid/show?id=5"' in page.text

    hidden.rename(project.root)
    bot.forge.intercept = lambda request: None
    bot.on_main(lambda: project.write("waives/waives.txt", "./note b SKIP (bug 6)\n"))
    bot.say("/bot run")
    wait_until(lambda: "cannot reach" not in waivers("./note b").text)
