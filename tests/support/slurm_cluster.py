"""A real Slurm of two nodes with four fake H100s each, on loopback, in a folder of its own."""

import getpass
import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
NODES = ("n1", "n2")
SETTINGS = """\
ClusterName={name}
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={munge}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/spool-%n
SlurmctldPidFile={dir}/controller.pid
SlurmdPidFile={dir}/%n.pid
SlurmctldLogFile={dir}/controller.log
SlurmdLogFile={dir}/%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MessageTimeout=4
ReturnToService=2
KillWait=2
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=8 Gres=gpu:h100:{gpus} Features=left
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=8 Gres=gpu:h100:{gpus} Features=right
PartitionName=gpu Nodes=ALL Default=YES
PartitionName=build Nodes=n2
PartitionName=short Nodes=ALL MaxTime=60
PartitionName=grace Nodes=ALL GraceTime=60
PartitionName=urgent Nodes=ALL PriorityTier=9
"""


def why_unavailable():
    """Returns why no cluster can be started on this machine, or None if one can."""
    missing = [name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name, path=PATH)]
    if missing:
        return f"{', '.join(missing)} not installed (Debian: munge slurm-client slurmctld slurmd)"
    # The daemons listen on the addresses that the host's name resolves to.
    hosts = [line.partition("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines()]
    addresses = [line[0] for line in hosts if socket.gethostname() in line[1:]]
    if not addresses or not all(ipaddress.ip_address(address).is_loopback for address in addresses):
        return "/etc/hosts does not map this host's name to loopback, so the daemons could be reached from outside"
    return None


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def words_that_hide(folder):
    """Returns words that run a command to which the folder looks empty, or none if this user may not mount."""
    words = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o ro none "$0" && exec "$@"', folder]
    return words if subprocess.run([*words, "true"], capture_output=True).returncode == 0 else []


class Daemons:
    """Servers that live in a temporary folder. A subclass launches them in `_start`."""

    def __enter__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="proctor-slurm-"))
        self.dir.chmod(0o755)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        self.env.update(PATH=PATH, SLURM_CONF=str(self.dir / "slurm.conf"))
        self.daemons = {}
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start(self):
        raise NotImplementedError

    def _launch(self, name, *words):
        with open(self.dir / f"{name}.out", "a") as log:
            self.daemons[name] = subprocess.Popen(
                words, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def start_munge(self):
        self.run("mungekey", "-c", "-k", self.dir / "munge.key")
        files = [f"--{kind}-file={self.dir}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        self._launch("munge", "munged", "-F", "-f", f"--socket={self.dir}/munge.sock", *files)
        self.until((self.dir / "munge.sock").exists)

    def stop(self, name):
        daemon = self.daemons.pop(name)
        daemon.send_signal(signal.SIGTERM)
        try:
            daemon.wait(20)
        except subprocess.TimeoutExpired:
            daemon.kill()
            daemon.wait()

    def run(self, *words, check=True):
        done = subprocess.run(list(map(str, words)), env=self.env, cwd=self.dir, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, "timed out waiting for the cluster"
            time.sleep(0.1)

    def __exit__(self, *_):
        for name in reversed(list(self.daemons)):
            self.stop(name)
        shutil.rmtree(self.dir, ignore_errors=True)


class Cluster(Daemons):
    def __init__(self, gpus_per_node=4, name="test", accounting=None, settings=""):
        """`accounting` is a started slurm_accounting.Accounting, and `settings` has further lines of slurm.conf."""
        self.gpus, self.name, self.accounting, self.settings = gpus_per_node, name, accounting, settings

    def _start(self):
        folder = self.dir
        for name in ("state", "spool-n1", "spool-n2", "hidden"):
            (folder / name).mkdir()
        self.hidden = folder / "hidden"  # from the nodes, and from any command that starts with `apart`
        self.apart = words_that_hide(self.hidden)
        for index in range(self.gpus):
            (folder / f"gpu{index}").symlink_to("/dev/null")
        munge = (self.accounting.dir if self.accounting else folder) / "munge.sock"
        settings = SETTINGS.format(
            dir=folder, name=self.name, munge=munge, user=getpass.getuser(), ports=free_ports(3), gpus=self.gpus)
        settings += self.settings + (self.accounting.client_settings if self.accounting else "")
        (folder / "slurm.conf").write_text(settings)
        (folder / "gres.conf").write_text(f"Name=gpu Type=h100 File={folder}/gpu[0-{self.gpus - 1}]\n")
        if self.accounting:
            self.accounting.add_cluster(self.name)
        else:
            self.start_munge()
        self.start_controller()
        for node in NODES:
            self._launch(node, *self.apart, "slurmd", "-D", "-N", node)
        self.await_idle()

    def start_controller(self):
        self._launch("controller", "slurmctld", "-D")

    def queue(self):
        return self.run("squeue", "-h", "-o", "%i").split()

    def await_idle(self):
        self.until(lambda: set(self.run("sinfo", "-hN", "-o", "%t", check=False).split()) == {"idle"})

    def drain(self):
        """Cancels every job, and brings back the nodes that a test took down."""
        if jobs := self.queue():
            self.run("scancel", *jobs)
        self.until(lambda: not self.queue())
        for node in NODES:
            self.run("scontrol", "update", f"nodename={node}", "state=resume", check=False)

    def __exit__(self, *_):
        try:
            if set(self.daemons) >= {"controller", *NODES}:
                self.drain()
        finally:
            super().__exit__()
