from harness import wait_until


def test_the_page_of_a_run_shows_the_log_of_a_test_that_runs_in_a_job(project, bot):
    bot.server.config.update(pages="public")
    project.script("talk", 'echo "half way in $PWD"; exec ./hold a')
    project.stage("CPU-One", "./talk")
    bot.open().start()
    wait_until(lambda: "half way in ." in bot.server.request("/runs/1").text, pause_s=0.1)
    page = bot.server.request("/runs/1").text
    assert "CPU-One · job " in page
    log = page.split('">Whole log')[0].rpartition('"')[2]
    text = bot.server.request(log).text
    assert "half way in" in text and str(bot.server.state) not in text
    bot.finish()
