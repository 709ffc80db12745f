"""A real sshd on loopback, as the login host of a slurm_cluster.Cluster.

A project that lies in `cluster.hidden` shares no folder with the login host and the nodes.
"""

import getpass
import os
import shutil
import signal
from pathlib import Path

from slurm_cluster import PATH, Daemons, free_ports, is_listening

SERVER_SETTINGS = """\
ListenAddress 127.0.0.1:{port}
HostKey {dir}/host_key
AuthorizedKeysFile {dir}/user_key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
MaxStartups 100
SetEnv SLURM_CONF={slurm_conf} HOME={dir}/home PATH={dir}/bin:/usr/bin:/bin S={dir}/scratch SQUEUE_PARTITION=none
"""
CLIENT_SETTINGS = """\
Host login
HostName 127.0.0.1
Port {port}
User {user}
IdentityFile {dir}/user_key
IdentitiesOnly yes
UserKnownHostsFile {dir}/known_hosts
KexAlgorithms curve25519-sha256
"""


def why_unavailable():
    missing = [name for name in ("sshd", "ssh", "ssh-keygen") if not shutil.which(name, path=PATH)]
    return f"{', '.join(missing)} not installed (Debian: openssh-server)" if missing else None


def children_of(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(") ")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except (OSError, IndexError):
            continue
    return found


class LoginHost(Daemons):
    """`settings` are the `slurm` keys that reach it. Commands there find `scratch` in $S, and `bin` on PATH."""

    def __init__(self, cluster):
        self.cluster = cluster

    def _start(self):
        [self.port] = free_ports(1)
        self.scratch, self.bin, self.remote_dir = self.dir / "scratch", self.dir / "bin", self.dir / "home/it's here"
        for folder in (self.scratch, self.bin, self.dir / "home"):
            folder.mkdir()
        for key in ("host_key", "user_key"):
            self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.dir / key)
        keys = dict(dir=self.dir, port=self.port, user=getpass.getuser(), slurm_conf=self.cluster.env["SLURM_CONF"])
        (self.dir / "sshd_config").write_text(SERVER_SETTINGS.format(**keys))
        (self.dir / "ssh_config").write_text(CLIENT_SETTINGS.format(**keys))
        (self.dir / "known_hosts").write_text(f"[127.0.0.1]:{self.port} " + (self.dir / "host_key.pub").read_text())
        self.settings = {"ssh": ["-F", str(self.dir / "ssh_config"), "login"], "remote_dir": str(self.remote_dir)}
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self.come_up()

    def come_up(self):
        if "sshd" not in self.daemons:
            program = shutil.which("sshd", path=PATH)
            self._launch("sshd", *self.cluster.apart, program, "-D", "-e", "-f", self.dir / "sshd_config")
            self.until(lambda: is_listening(self.port))

    def drop_connections(self):
        """Kills the server's end of every connection, and returns how many there were."""
        sessions = children_of(self.daemons["sshd"].pid)
        pending = list(sessions)
        while pending:
            pid = pending.pop()
            try:
                if Path(f"/proc/{pid}/comm").read_text().startswith("sshd"):
                    pending += children_of(pid)
                    os.kill(pid, signal.SIGKILL)
            except OSError:
                continue
        return len(sessions)

    def go_down(self):
        """Drops every connection, and refuses new ones until `come_up`."""
        server = self.daemons["sshd"]
        server.send_signal(signal.SIGSTOP)
        self.drop_connections()
        server.kill()
        self.daemons.pop("sshd").wait()
