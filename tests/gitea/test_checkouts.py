"""Merges, submodules and LFS files from a real Gitea, and where the server's token goes."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import Project

WEIGHTS = b"weights\0" * 500


def link(project, path, url, commit):
    project.git("config", "-f", ".gitmodules", f"submodule.{path}.path", path)
    project.git("config", "-f", ".gitmodules", f"submodule.{path}.url", url)
    (project.root / path).mkdir(exist_ok=True)
    project.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")


def add_lfs_file(project, url, name, content):
    project.write(".gitattributes", "*.bin filter=lfs -text\n")
    project.write(name, content)
    project.git("config", "filter.lfs.process", "git-lfs filter-process")
    project.git("add", name)
    project.git("-c", "lfs.locksverify=false", "-c", f"remote.origin.url={url}", "lfs", "push", "--object-id", "origin",
                project.git("show", f":{name}").split("sha256:")[1][:64])


@pytest.fixture
def publish(bot, gitea):
    """Returns a function that makes another repository, which the bot can read, and returns its commit."""
    def publish_library(suffix, change, private):
        name = f"{bot.short_name}-{suffix}"
        gitea.api("POST /user/repos", name=name, private=private, default_branch="main")
        gitea.api(f"PUT /repos/operator/{name}/collaborators/bot", permission="read")
        folder = bot.project.root.parent / name
        folder.mkdir()
        library = Project(folder)
        library.commit()
        url = gitea.push_url(f"operator/{name}", "operator")
        change(library, url)
        library.commit()
        library.git("push", "--no-verify", url, "main")
        return library.git("rev-parse", "HEAD")

    return publish_library


@pytest.fixture
def other_host():
    """A server on another port, which asks for a password and records the credentials that it is sent."""
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.seen.append(self.headers.get("Authorization"))
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="other"')
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_merge_has_its_nested_submodules_and_lfs_files_but_no_token(project, bot, gitea, publish, other_host):
    inner = publish("inner", lambda library, url: add_lfs_file(library, url, "inner.bin", WEIGHTS), private=True)
    outer = publish("outer", lambda library, _: link(library, "inner", f"../{bot.short_name}-inner.git", inner), False)
    bot.server.repository["submodules"] = [f"{bot.name}-inner"]
    project.script("look", """
        git submodule update --init --recursive && [ -z "$(git status --porcelain)" ] || exit 1
        echo $(cat own.bin outer/inner/inner.bin | wc -c) $(cat newer) >> "$S/ran"
        cp -r . "$S/checkout"; env > "$S/checkout/environment" """)
    project.stage("CPU-One", "./look")
    bot.publish()
    url = gitea.push_url(bot.name, "writer")
    project.write("newer", "from-main")
    project.commit()
    project.git("push", url, "HEAD:main")
    project.git("reset", "--hard", "HEAD~")
    link(project, "outer", f"git@127.0.0.1:{bot.name}-outer.git", outer)
    add_lfs_file(project, url, "own.bin", WEIGHTS + b"!")
    project.git("config", "core.hooksPath", "/dev/null")
    project.write(".lfsconfig", f"[lfs]\nurl = {other_host.url}/lfs\n")
    bot.open()
    reply = bot.say("/bot run")
    assert project.noted("ran") == [f"{2 * len(WEIGHTS) + 1} from-main"], reply
    assert bot.state() == "success" and other_host.seen == []
    left = b"".join(path.read_bytes() for path in (project.scratch / "checkout").rglob("*") if path.is_file())
    assert gitea.bot_token.encode() not in left and b"Authorization" not in left


def test_a_submodule_that_is_not_allowed_gets_none_of_the_servers_credentials(project, bot, gitea, publish, other_host):
    secret = publish("secret", lambda library, _: library.write("key", "hush"), private=True)
    home = project.write(project.scratch / "home/.netrc", f"default login bot password {gitea.bot_token}\n").parent
    helper = f"!echo username=bot && echo password={gitea.bot_token} && :"
    (home / ".gitconfig").write_text(f"[credential]\nhelper = {helper}\n")
    bot.server.env["HOME"] = str(home)
    project.stage("CPU-One", "./note a")
    bot.publish()
    link(project, "lib", f"../{bot.short_name}-secret.git", secret)
    bot.open()
    assert f"adding '{bot.name}-secret' to this repository's 'submodules'" in bot.say("/bot run")
    link(project, "lib", f"{other_host.url}/{bot.name}.git", secret)
    bot.push()
    assert "the target branch does not use it" in bot.say("/bot run")
    assert other_host.seen == [] and project.noted("ran") == [] and bot.state() != "success"
    merged = project.git("commit-tree", "-p", "main", "-m", "Add the submodule", "HEAD^{tree}")
    project.git("push", gitea.push_url(bot.name, "writer"), f"{merged}:refs/heads/main")
    project.write("later", "")
    bot.push()
    assert "is private, or does not exist" in bot.say("/bot run")
    assert set(other_host.seen) == {None} and project.noted("ran") == ["a"]
