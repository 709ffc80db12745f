"""proctor and proctor-agent are two files, which may be missing, of different versions, or replaced during a run."""

import shutil

import bot_server
import harness
import pytest
from harness import BUILD


@pytest.fixture
def agent(project, monkeypatch):
    """Makes the project use a copy of both programs, and returns the path of the agent's."""
    folder = project.scratch / "installed"
    folder.mkdir()
    for name in ("proctor", "proctor-agent"):
        shutil.copy(BUILD / name, folder)
    monkeypatch.setattr(harness, "PROCTOR", folder / "proctor")
    monkeypatch.setattr(bot_server, "PROCTOR", folder / "proctor")
    return folder / "proctor-agent"


def test_a_missing_agent_stops_a_run_but_not_a_plan(project, agent):
    project.stage("CPU-X", "true")
    agent.unlink()
    project.proctor("plan")
    assert (f"cannot use '{agent}': No such file or directory; install proctor and proctor-agent of one build in the "
            "same folder") in project.proctor("run", code=3).err


def test_an_agent_of_another_version_runs_no_test(project, agent):
    project.script("note", "echo >$S/ran")
    project.stage("CPU-X", "./note")
    agent.write_bytes(agent.read_bytes().replace(b"proctor-agent {} (journal", b"proctor-older {} (journal"))
    assert f"cannot use '{agent}': it is 'proctor-older " in project.proctor("run", code=3).err
    assert project.noted("ran") == []


def test_a_run_goes_on_after_a_step_has_replaced_both_programs(project, agent):
    project.script("replace", "cd $S/installed; rm proctor proctor-agent; echo broken | tee proctor >proctor-agent")
    # The two tests wait for each other, so the second needs an agent that starts after the step.
    project.script("meet", "echo >$S/$1; until test -e $S/$2; do sleep 0.01; done")
    project.stage("CPU-Build", run=["./replace"], gpu="CPU")
    project.stage("CPU-X", "./meet a b", "./meet b a", needs=["CPU-Build"])
    assert project.run("-j", 2).verdicts == {"CPU-Build": "passed", "CPU-X": "passed"}


def test_a_server_keeps_the_agent_that_it_started_with(project, agent, bot):
    project.stage("CPU-X", "./note a")
    bot.open()
    agent.unlink()
    assert "### Run 1 passed" in bot.say("/bot run")
    bot.server.stop()
    restart = project.proctor("serve", "--config", bot.server.write_config(), code=2, **bot.server.env)
    assert f"cannot use '{agent}'" in restart.err


def test_a_link_to_proctor_finds_the_agent_beside_its_target(project, monkeypatch):
    link = project.scratch / "bin/proctor"
    link.symlink_to(BUILD / "proctor")
    monkeypatch.setattr(harness, "PROCTOR", link)
    project.stage("CPU-X", "true")
    assert project.run().outcomes == {"true": "passed"}


def test_a_test_inherits_no_descriptor_of_the_agents_file(project):
    project.script("look", "ls -l /proc/$$/fd >$S/open")
    project.stage("CPU-X", "./look")
    project.run()
    assert project.noted("open") and not any("proctor-agent" in line for line in project.noted("open"))
