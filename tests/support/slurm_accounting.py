"""A real slurmdbd with its database, on loopback. Clusters that share it have QOS limits and know each other."""

import getpass
import shutil

from slurm_cluster import PATH, Daemons, free_ports, is_listening

CLIENT_SETTINGS = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={port}
AccountingStoragePass={dir}/munge.sock
AccountingStorageEnforce=limits,qos
"""
SERVER_SETTINGS = """\
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={port}
CommunicationParameters=NoInAddrAny
SlurmUser={user}
AuthInfo=socket={dir}/munge.sock
PidFile={dir}/accounting.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database_port}
StorageUser=slurm
StoragePass={password}
"""


def why_unavailable():
    missing = [name for name in ("slurmdbd", "mariadbd", "my_print_defaults") if not shutil.which(name, path=PATH)]
    packages = "slurmdbd mariadb-server-core mariadb-client-core"
    return f"{', '.join(missing)} not installed (Debian: {packages})" if missing else None


class Accounting(Daemons):
    def _start(self):
        port, database_port = free_ports(2)
        keys = dict(dir=self.dir, port=port, database_port=database_port, user=getpass.getuser(), password="test")
        self.client_settings = CLIENT_SETTINGS.format(**keys)
        (self.dir / "slurm.conf").write_text("ClusterName=none\nSlurmctldHost=localhost\n" + self.client_settings)
        (self.dir / "slurmdbd.conf").touch(0o600)
        (self.dir / "slurmdbd.conf").write_text(SERVER_SETTINGS.format(**keys))
        self.start_munge()
        database = ["--no-defaults", f"--datadir={self.dir}/data", "--innodb-log-file-size=8M", "--debug-no-sync",
                    "--innodb-flush-log-at-trx-commit=0"]
        self.run("mariadb-install-db", *database, "--skip-test-db", "--skip-name-resolve")
        self._launch("database", "mariadbd", *database, f"--user={keys['user']}", "--skip-grant-tables",
                     f"--socket={self.dir}/database.sock", "--bind-address=127.0.0.1", f"--port={database_port}")
        self.until(lambda: is_listening(database_port))
        self._launch("accounting", "slurmdbd", "-D")
        self.until(lambda: is_listening(port))

    def manage(self, *words):
        return self.run("sacctmgr", "--immediate", *words)

    def add_cluster(self, name):
        """This user may choose any QOS that exists by now."""
        every_qos = self.manage("--noheader", "--parsable2", "show", "qos", "format=name").split()
        self.manage("add", "cluster", name)
        self.manage("add", "account", "team", f"cluster={name}")
        self.manage("add", "user", getpass.getuser(), f"cluster={name}", "account=team", "defaultaccount=team",
                    "qos=" + ",".join(every_qos), "defaultqos=normal")
