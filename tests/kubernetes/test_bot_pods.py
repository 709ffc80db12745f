"""The bot on Kubernetes, with a stand-in for GitHub."""

import os
import signal

import pytest

from bot_thread import BotThread
from harness import wait_until
from pod_project import pod_settings


@pytest.fixture
def bot(project):
    thread = BotThread(project)
    thread.server.config.update(executor="kubernetes", kubernetes=pod_settings(project.scratch))
    yield thread
    thread.close()


def test_the_operator_describes_the_pods_and_they_get_no_secret_of_the_servers(project, bot):
    # This kubectl fails without the server's KUBECONFIG, which the fixture's own would fill in.
    project.script(project.scratch / "bin/kubectl",
                   f'test -n "$KUBECONFIG" && exec {project.cluster.dir}/bin/kubectl "$@"')
    bot.server.env["CLOUD_KEY"] = "hush"
    project.kubernetes(pod={"spec": {"nodeName": "nowhere"}})
    project.script("look", """
        echo "$NODE:$CLOUD_KEY$KUBECONFIG$PROCTOR_FORGE_TOKEN$PROCTOR_FORGE_SECRET" >> $S/ran
        ! test -e /var/run/secrets -o -e .git""")
    project.stage("A10-One", "./look")
    bot.open(fork=True).say("/bot run", "lead")
    assert "Run 1 passed" in bot.replies[0] and project.noted("ran") == ["n2:"]


def test_pods_are_deleted_when_their_run_dies_or_is_killed(project, bot):
    project.stage("A10-One", "./hold a")
    bot.open().start()
    [first] = project.pod_names()
    [process] = bot.server.run_processes()
    os.kill(process, signal.SIGKILL)
    wait_until(lambda: len(project.noted("started")) == 2)
    wait_until(lambda: first not in project.pod_names(), pause_s=0.5)
    bot.say("/bot kill")
    assert "Run 2 was cancelled" in bot.replies[0]
    wait_until(lambda: not project.pod_names(), pause_s=0.5)


def test_the_servers_check_tries_its_rights_and_a_pod(project, bot):
    def check():
        process = project.start("serve", "--check", "--config", bot.server.write_config(), **bot.server.env)
        return project.finish(process)

    project.commit()
    result = check()
    assert result.code == 0, result
    bot.server.config["kubernetes"]["namespace"] = "default"
    result = check()
    assert result.code != 0 and 'User "proctor" cannot create resource "pods"' in result.err, result
