"""One live server with a little of everything, for the tests that only read its pages."""

import base64
from types import SimpleNamespace

import pytest

from bot_thread import BotThread
from harness import Project

MARKUP = "<img src=x onerror=alert(1)>"
ODD_TEST = f"./odd '{MARKUP} & more'"
PASSWORD = "hush"
SIGNED_IN = {"Authorization": "Basic " + base64.b64encode(f"proctor:{PASSWORD}".encode()).decode()}
REPOSITORY_PATH = "/repos/acme/engine"

CASES = """
    from pathlib import Path

    def test_add():
        pass

    def test_add_large():
        assert Path("../value").read_text() != "bad", "the sum is wrong in " + str(Path.cwd())

    def test_hang():
        raise AssertionError
"""
WAIVERS = f"""
    test_math.py::test_hang SKIP (bug 812) # owner=@Ana expires=2020-01-01
    ./note a SKIP (the licence has expired, see https://bugs.example.invalid/7) # owner=ana expires=2999-01-01
    full:H100/./speed UNSTABLE ({MARKUP.replace("(1)", "")}) # owner=@ANA
    ./note b SKIP (issue 9) # owner=@kernels
"""


def write_project(project):
    project.use_pytest()
    settings = project.root / "proctor.yml"
    settings.write_text(settings.read_text().replace('"match": "*"', '"match": "*.py*"'))
    project.write("tests/test_math.py", CASES)
    project.script("speed", 'echo "proctor-metric: throughput $(cat rate) tokens/s"')
    project.script("flaky", '[ -e "$S/failed" ] || { touch "$S/failed"; echo "Error: a race"; exit 1; }')
    project.script("odd", f'[ ! -e odd.txt ] || {{ echo "Error: {MARKUP} in $PWD, $HOME and $TMPDIR"; exit 1; }}')
    project.stage("CPU-Unit", "test_math.py", "./note a", "./note b")
    project.stage("CPU-Perf", "./speed", "./flaky", ODD_TEST, retry={"times": 1})
    project.write("waives/waives.txt", WAIVERS)


def commit(project, subject, **files):
    """A file whose text is None is deleted."""
    for name, text in files.items():
        (project.root / name).unlink() if text is None else project.write(name, text)
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", subject)
    return project.git("rev-parse", "HEAD")


def push(bot, tip):
    """Delivers a push of `tip` to main, wherever main is by now."""
    bot.forge.tip = bot.head
    payload = {"ref": "refs/heads/main", "after": tip, "repository": bot.forge.repository, "sender": {"login": "ana"}}
    assert bot.server.deliver("push", payload).status in (200, 202)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Of main's `commits`, the third breaks a case and has no run of its own. Pull request 1 fails the odd test."""
    project = Project(tmp_path_factory.mktemp("site"))
    bot = BotThread(project)

    def commit_files(**files):
        return commit(project, f"Set {' and '.join(files)} {MARKUP}", **files)

    def push_main():
        push(bot, bot.head)
        bot.server.await_quiet()

    try:
        write_project(project)
        bot.server.env["PROCTOR_PAGES_PASSWORD"] = PASSWORD
        project.git("init", "-b", "main")
        commits = [commit_files(value="good", rate="100")]
        bot.server.start()
        push_main()
        commits.append(commit_files(rate="104"))
        push_main()
        bot.number = 1
        project.git("checkout", "-b", "odd")
        commit_files(**{"odd.txt": ""})
        bot.forge.open_pull(1, bot.head, title=MARKUP)
        bot.announce("opened")
        bot.server.await_quiet()
        bot.say("/bot run --disable-fail-fast")
        project.git("checkout", "main")
        commits += [commit_files(value="bad"), commit_files(rate="91")]
        push_main()
        yield SimpleNamespace(bot=bot, project=project, commits=commits, root=f"http://127.0.0.1:{bot.server.port}")
    finally:
        bot.close()
        project.stop()


@pytest.fixture
def reader(site, browser):
    """A browser that is signed in to the site."""
    browser.headers(SIGNED_IN)
    return browser
