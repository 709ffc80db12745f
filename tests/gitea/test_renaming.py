"""A repository that changes its name on a real Gitea."""


def test_a_renamed_repository_is_followed_even_after_another_takes_its_name(project, bot, gitea):
    project.stage("CPU-One", "./note a")
    bot.publish()
    bot.open()
    assert "the bot may set statuses and write comments" in project.proctor(
        "serve", "--check", "--config", bot.server.write_config(), **bot.server.env).err
    bot.api("PATCH ", name=bot.short_name + "-new")
    bot.name = bot.source = bot.name + "-new"
    assert "Run 1 passed" in bot.say("/bot run")
    gitea.api("POST /user/repos", name=bot.short_name)
    bot.push()
    assert "Run 2 passed" in bot.say("/bot run") and bot.state() == "success"
    assert len(bot.replies) == 2
