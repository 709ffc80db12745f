"""Stand-ins for ssh and Slurm. They run each job at once on this machine, in a home folder of their own."""

import os
import signal
from pathlib import Path

from harness import is_running

# The link's input is copied to a file, so that a test can tell what was sent.
SSH = """
for command; do :; done
test -e "$S/down" && { echo "ssh: connect to host login.invalid port 22: Connection refused" >&2; exit 255; }
cd "$S/home" && echo "Welcome to the cluster"
case $command in *__link) echo $$ >>"$S/links"; tee -a "$S/sent" | sh -c "$command"; exit ;; esac
echo "$command" >>"$S/commands"
exec sh -c "$command"
"""

SBATCH = """
until test "$1" = /dev/stdin; do
  case $1 in --comment=*) comment=${1#*=} ;; --output=*) output=${1#*=} ;; esac
  shift
done
shift; cat >/dev/null
setsid "$@" >"$output" 2>&1 </dev/null &
echo "$! $comment" >>"$S/jobs"
echo $!
"""

SQUEUE = """
touch "$S/jobs"
while read -r id comment; do
  grep -qs '^State:.[^Z]' "/proc/$id/status" && state=RUNNING || state=COMPLETED
  echo "$id|$state|n1|main|N/A|None|c|normal|a|u|10:00|$comment|"
done <"$S/jobs"
"""

SCANCEL = 'for id; do case $id in [0-9]*) grep -q "^$id " "$S/jobs" && kill "$id" ;; esac; done 2>/dev/null; true'


class LoginHost:
    def __init__(self, project):
        self.project = project
        self.home = project.scratch / "home"
        self.home.mkdir()
        for name, body in {"ssh": SSH, "sbatch": SBATCH, "squeue": SQUEUE, "scancel": SCANCEL}.items():
            project.script(project.scratch / "bin" / name, body)
        self.config()

    def config(self, **keys):
        self.project.config(slurm={"ssh": "login.invalid", "remote_dir": "my work", "poll_s": 0.1}, **keys)

    def words(self, *words):
        return "run", "--json", "--executor", "slurm", "--stage-list", "*", *words

    def run(self, *words, **keys):
        (self.project.scratch / "sent").write_bytes(b"")
        return self.project.proctor(*self.words(*words), **keys)

    @property
    def sent(self):
        return (self.project.scratch / "sent").read_bytes()

    def entries(self, folder):
        return sorted((self.home / "my work" / folder).iterdir())

    def break_connection(self):
        os.killpg(int(self.project.noted("links")[-1]), signal.SIGKILL)

    def running_jobs(self):
        jobs = [int(line.split()[0]) for line in self.project.noted("jobs")]
        return [job for job in jobs if is_running(job) and Path(f"/proc/{job}/cwd").resolve().is_relative_to(self.home)]

    def stop(self):
        for job in self.running_jobs():
            os.kill(job, signal.SIGKILL)
