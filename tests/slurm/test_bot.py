"""The bot on Slurm, with a stand-in for GitHub."""

import os
import signal

from harness import wait_until


def test_the_operator_decides_what_a_job_asks_for(project, bot):
    config = bot.server.config
    config["slurm"].update(account="operator", high_priority={"nice": -7})
    config["stage_slurm_keys"] = ["time"]
    config["tests"]["wrapper"] = ["env", "SANDBOXED=yes", "SHOWN={workspace}"]
    bot.server.env["CLOUD_KEY"] = "hush"
    project.script("look", 'echo "$SANDBOXED $CLOUD_KEY$PROCTOR_FORGE_TOKEN$CUDA_VISIBLE_DEVICES" >> "$S/ran"')
    project.script("meet", 'echo "$SANDBOXED" >> "$PROCTOR_RENDEZVOUS" && echo "rank $SANDBOXED" >> "$S/ran"')
    project.script("shown", 'case $PROCTOR_RENDEZVOUS in "$SHOWN"/*) ;; *) exit 1 ;; esac\n'
                            '! find "$SHOWN" -name proctor -o -name journal -o -name job | grep .')
    project.slurm(account="theirs", proctor="/bin/false", journals="../out")
    project.stage("H100-One", "./look", slurm={"time": 7, "options": ["--hold"]})
    project.stage("H100-2_GPUs-2_Nodes", "./meet", "./shown")
    bot.open(fork=True).post("/bot run --high-priority --add-multi-gpu-test", "lead")
    wait_until(lambda: bot.replies)
    assert "slurm keys account, options are ignored" in bot.replies[0]
    bot.server.await_quiet()
    assert "Run 1 passed" in bot.replies[0]
    assert [line[:4] for line in sorted(project.noted("ran"))] == ["rank", "rank", "yes "]
    assert set(project.noted("ran")) < {"rank yes", *(f"yes {gpu}" for gpu in range(4))}
    job = next(job for job in project.jobs(bot.server.state) if job["JobName"] == "H100-One")
    assert (job["Account"], job["TimeLimit"], job["Nice"]) == ("operator", "00:07:00", "-7")


def test_slurms_commands_get_the_servers_token_and_no_process_of_a_job_does(project, bot):
    bot.server.env.update(SLURM_JWT="the-servers-token", SLURM_CONF_SERVER="localhost")
    for name in ("sbatch", "squeue"):
        project.script(project.scratch / "bin" / name, f"""
            echo {name} $SLURM_JWT $SLURM_CONF_SERVER >> $S/given
            unset SLURM_JWT  # this cluster has no tokens, so the job gets it through --export
            test {name} = squeue || {{ shift 3; set -- --parsable --export=ALL,SLURM_JWT=the-servers-token "$@"; }}
            exec /usr/bin/{name} "$@" """)
    project.script("look", """
        for pid in $$ $SLURM_TASK_PID; do tr '\\0' '\\n' < /proc/$pid/environ | grep -c ^SLURM_JWT; done >> $S/ran
        true""")
    project.stage("H100-One", "./look")
    assert "Run 1 passed" in bot.open().say("/bot run")
    assert project.noted("ran") == ["0", "0"]
    assert set(project.noted("given")) == {f"{name} the-servers-token localhost" for name in ("sbatch", "squeue")}


def test_jobs_are_cancelled_when_their_run_dies_or_is_killed(project, bot):
    project.stage("H100-One", "./hold a")
    bot.open().start()
    [process] = bot.server.run_processes()
    os.kill(process, signal.SIGKILL)
    wait_until(lambda: len(project.noted("started")) == 2)
    wait_until(lambda: project.jobs(bot.server.state)[0]["JobState"] == "CANCELLED")
    bot.say("/bot kill")
    assert "Run 2 was cancelled" in bot.replies[0] and not project.cluster.queue()


def test_jobs_and_the_debug_shell_get_the_runs_folders_the_wrapper_and_the_operators_options(project, bot):
    bot.server.config["slurm"]["account"] = "operator"
    bot.server.config["tests"]["wrapper"] = ["env", "SANDBOXED=yes"]
    project.script("look", 'echo "$SANDBOXED $HOME $TMPDIR $PWD $SLURM_JOB_ACCOUNT" >> "$S/ran"')
    project.slurm(account="theirs", wrapper=["false"])
    project.stage("H100-One", "./look")
    reply = bot.open(fork=True).say("/bot run --debug")
    assert bot.server.enter(reply, "./look") == 0
    tests = bot.server.state / "work/run-1/tests"
    assert project.noted("ran") == [f"yes {tests}/home {tests}/tmp {tests}/checkout operator"] * 2
    project.cluster.await_idle()
