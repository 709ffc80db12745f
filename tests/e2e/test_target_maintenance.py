"""A stage that the target branch disables, and lists without a stage on the server."""


def disabled(project):
    stages = project.proctor("plan", "--base", "main", "--json").json["stages"]
    return {stage["name"]: stage["disabled"] for stage in stages}


def test_a_branch_follows_the_target_except_where_it_has_changed_the_key_itself(project):
    project.stage("CPU-Off", "true")
    project.stage("CPU-Back", "true", disabled="old outage")
    project.stage("CPU-Fixed", "true", disabled="broken")
    project.stage("CPU-Mine", "true")
    project.stage("CPU-Unwritten", run=["false"], disabled="no command yet")
    project.commit()
    project.git("checkout", "-b", "change")
    project.stage("CPU-Fixed", "true")
    project.stage("CPU-Mine", "true", disabled="mine")
    project.commit()
    project.git("checkout", "main")
    project.stage("CPU-Off", "true", disabled="pool is offline")
    project.stage("CPU-Back", "true")
    project.stage("CPU-Fixed", "true", disabled="still broken")
    project.stage("CPU-Mine", "true", timeout_s=5)
    project.stage("CPU-Unwritten", run=["true"])
    project.write("stages/broken.yml", "stages: [")
    project.git("mv", "stages/00-CPU-Off.yml", "stages/moved.yml")
    project.commit()
    project.git("checkout", "change")
    assert disabled(project) == {
        "CPU-Off": "pool is offline", "CPU-Back": None, "CPU-Fixed": None, "CPU-Mine": "mine",
        "CPU-Unwritten": "no command yet",
    }


def test_the_bot_leaves_out_what_the_target_has_disabled_and_does_not_blame_the_branch(project, bot):
    project.stage("CPU-A", "./note a")
    project.stage("CPU-B", "./note b")
    bot.open()
    bot.on_main(lambda: project.stage("CPU-B", "./note b", disabled="pool is offline"))
    reply = bot.say("/bot run")
    assert project.noted("ran") == ["a"] and bot.state() == "success"
    assert "pool is offline" in reply and "weaken" not in reply


def test_the_bot_runs_a_list_without_a_stage_and_leaves_the_status_alone(project, bot):
    project.stage("CPU-Build", run=["./note", "build"])
    project.stage("CPU-A", "./note a", needs=["CPU-Build"])
    bot.open(lambda: project.write("test_lists/qa/nightly.txt", "./note qa\n"))
    before = bot.statuses()
    assert "did you mean 'nightly'" in bot.say("/bot run --list nigthly")
    reply = bot.say("/bot run --list nightly")
    assert project.noted("ran") == ["qa"] and "removed" not in reply
    bot.say("/bot run --list nightly --stage-list CPU-A")
    assert project.noted("ran") == ["qa", "build", "qa"]
    assert bot.statuses() == before
    bot.say("/bot run")
    assert "a" in project.noted("ran"), "the list's pass is no evidence for the stage that lent its hardware"
