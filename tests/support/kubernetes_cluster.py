"""A real Kubernetes of two nodes, in namespaces of its own, which end with the process that started them.

Node n1 advertises four H100s, and n2 two A10s. They are only counts: a pod gets no device. There is no registry, no
cluster DNS and no cgroup limit. The cluster's network has no way out, and the `kubectl` on `env`'s PATH enters it.
"""

import hashlib
import io
import json
import os
import platform
import re
import secrets
import shutil
import signal
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "proctor-kubernetes"
# Debian has moved it to /usr/bin.
BUSYBOX = next(TOOLS.glob("deb/**/bin/busybox"), TOOLS / "deb/bin/busybox")
PATH = f"{TOOLS}/conda/bin:{TOOLS}/deb/usr/bin:{os.environ['PATH']}:/usr/sbin:/sbin"
ADDRESS = "10.99.0.1"
NAMESPACE = "ci"
NODES = {"n1": ("H100", "NVIDIA-H100-80GB-HBM3", 4), "n2": ("A10", "NVIDIA-A10", 2)}
NODE_SELECTORS = {gpu: {"nvidia.com/gpu.product": product} for gpu, product, _ in NODES.values()}
# How long a node may be silent before Kubernetes counts it as lost.
NODE_GRACE_S = 16

IMAGE = "localhost/busybox:1"
# It has no shell, runs as the user 1000, and holds only /opt/tools/env and /opt/tools/touch.
IMAGE_WITHOUT_SHELL = "localhost/bare:1"
DEFAULT_LOADER_IMAGE = "docker.io/library/busybox:1.37"

# The kubelet would change the machine's kernel settings and cgroups, so it sees read-only ones, with the values that
# it insists on. The script then stays as the namespaces' first process, until its standard input is closed.
ISOLATE = f"""
set -e
mount --bind -o ro /proc/sys /proc/sys
pretend() {{ echo "$2" > "sysctl-${{1#*/}}"; mount --bind "sysctl-${{1#*/}}" "/proc/sys/$1"; }}
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend vm/overcommit_memory 1
for folder in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,ro "$folder"
done
for folder in /run /var/lib /var/log /opt; do mount -t tmpfs scratch "$folder"; done
ip link set lo up
ip link add pods type bridge
ip address add {ADDRESS}/16 dev pods
ip link set pods up
echo isolated
cat
"""

CONTAINERD = """\
version = 2
root = "/var/lib/containerd-{node}"
state = "/run/containerd-{node}"
[grpc]
address = "/run/containerd-{node}.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{tools}/deb/usr/lib/cni"
conf_dir = "{dir}/{node}/cni"
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{BinaryName = "{dir}/runc"}}
"""


def why_unavailable():
    """Returns why no cluster can be started on this machine, or None if one can."""
    if os.geteuid() != 0:
        return "a cluster needs root"
    if not all(path.exists() for path in (TOOLS / "conda/bin/kubelet", TOOLS / "deb/usr/bin/containerd", BUSYBOX)):
        return f"{TOOLS} is incomplete; './dev test kubernetes' fills it, if micromamba is installed"
    missing = [name for name in ("ip", "nsenter", "openssl", "unshare") if not shutil.which(name, path=PATH)]
    return f"{', '.join(missing)} not installed" if missing else None


def documented_role():
    """The tests run with the rights that the manual asks for, and no others."""
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.DOTALL)
    return next(yaml.safe_load(block) for block in blocks if "\nkind: Role\n" in block)


def archive(files, links=(), folders=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        def add(name, content=b"", **attributes):
            member = tarfile.TarInfo(name)
            for key, value in {"size": len(content), "mode": 0o755, **attributes}.items():
                setattr(member, key, value)
            tar.addfile(member, io.BytesIO(content))

        for name in folders:
            add(name, type=tarfile.DIRTYPE, mode=0o1777 if name == "tmp" else 0o755)
        for name, content in files.items():
            add(name, content)
        for name, target in links:
            add(name, type=tarfile.SYMTYPE, linkname=target)
    return packed.getvalue()


def image(names, layer, **config):
    """Returns an image of one layer, in the format of `docker save`."""
    description = {"os": "linux", "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
                   "config": config,
                   "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]}}
    manifest = [{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]
    return archive({"manifest.json": json.dumps(manifest).encode(), "config.json": json.dumps(description).encode(),
                    "layer.tar": layer})


def images():
    program = BUSYBOX.read_bytes()
    applets = set(subprocess.check_output([BUSYBOX, "--list"], text=True).split()) - {"busybox"}
    full = archive({"bin/busybox": program}, [(f"bin/{name}", "busybox") for name in sorted(applets)], ["bin", "tmp"])
    bare = archive({"opt/tools/env": program}, [("opt/tools/touch", "env")], ["opt", "opt/tools"])
    return [image([IMAGE, DEFAULT_LOADER_IMAGE], full, Env=["PATH=/bin", "FROM_IMAGE=busybox"], Cmd=["sleep", "inf"]),
            image([IMAGE_WITHOUT_SHELL], bare, Env=["PATH=/opt/tools", "FROM_IMAGE=bare"], User="1000")]


class Cluster:
    """Add `env` to a controller's environment. It then has the documented Role, in the namespace `ci`."""

    def __enter__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="proctor-kubernetes-"))
        self.env = {"PATH": f"{self.dir}/bin:{os.environ['PATH']}", "KUBECONFIG": str(self.dir / "proctor.conf")}
        self.daemons = {}
        self.holder = None
        try:
            self._isolate()
            self._start_api_server()
            for number, node in enumerate(NODES):
                self._prepare_node(node, number)
            self._start_the_rest()
            self._grant_role()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _write(self, name, content, mode=0o600):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        path.chmod(mode)
        return path

    def _isolate(self):
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc",
             "bash", "-c", ISOLATE], cwd=self.dir, env={"PATH": PATH}, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            start_new_session=True)
        assert self.holder.stdout.readline() == b"isolated\n", "the cluster's namespaces could not be set up"
        spaces = f"/proc/{self.holder.pid}/ns"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--uts", "--ipc",
                      f"--pid={spaces}/pid_for_children", "env", "-C", str(self.dir)]
        self._write("bin/kubectl", f'#!/bin/sh\nexport KUBECONFIG="${{KUBECONFIG:-{self.env["KUBECONFIG"]}}}"\n'
                    f'export KUBECACHEDIR={self.dir}/cache no_proxy={ADDRESS} NO_PROXY={ADDRESS}\n'
                    f'exec {shutil.which("nsenter", path=PATH)} --net={spaces}/net {TOOLS}/conda/bin/kubectl "$@"\n',
                    0o755)

    def _launch(self, name, *words, **flags):
        words += tuple(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())
        with open(self.dir / f"{name}.log", "a") as log:
            self.daemons[name] = subprocess.Popen([*self.enter, *words], env={"PATH": PATH}, stdin=subprocess.DEVNULL,
                                                  stdout=log, stderr=log, start_new_session=True)

    def _start_api_server(self):
        tokens = {user: secrets.token_hex(16) for user in ("admin", "proctor")}
        self._write("tokens.csv", f"{tokens['admin']},admin,1,system:masters\n{tokens['proctor']},proctor,2\n")
        server = {"server": f"https://{ADDRESS}:6443", "insecure-skip-tls-verify": True}
        for user, token in tokens.items():
            self._write(f"{user}.conf", {
                "apiVersion": "v1", "kind": "Config", "current-context": "test",
                "clusters": [{"name": "test", "cluster": server}], "users": [{"name": user, "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": user, "namespace": NAMESPACE}}]})
        subprocess.run(["openssl", "genrsa", "-out", self.dir / "accounts.key"], check=True, capture_output=True)
        self._launch("etcd", "etcd", data_dir="/run/etcd")
        self._launch("api-server", "kube-apiserver", etcd_servers="http://127.0.0.1:2379", cert_dir="certificates",
                     token_auth_file="tokens.csv", authorization_mode="RBAC", advertise_address=ADDRESS,
                     service_account_issuer="test", service_account_key_file="accounts.key",
                     service_account_signing_key_file="accounts.key", service_cluster_ip_range="10.98.0.0/24",
                     endpoint_reconciler_type="none", kubelet_preferred_address_types="InternalIP")

    def _prepare_node(self, node, number):
        # Without root's rights over cgroups, runc tolerates read-only ones.
        self._write("runc", f'#!/bin/sh\nexec {TOOLS}/deb/usr/sbin/runc --rootless=true "$@"\n', 0o755)
        addresses = {"subnet": "10.99.0.0/16", "rangeStart": f"10.99.{number + 1}.1",
                     "rangeEnd": f"10.99.{number + 1}.254"}
        self._write(f"{node}/cni/pods.conflist", {"cniVersion": "0.4.0", "name": node, "plugins": [
            {"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "ranges": [[addresses]]}}]})
        self._write(f"{node}/kubelet.json", {
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix:///run/containerd-{node}.sock", "port": 10250 + number, "healthzPort": 0,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"}, "cgroupsPerQOS": False, "enforceNodeAllocatable": [],
            "failSwapOn": False, "makeIPTablesUtilChains": False, "evictionHard": {"memory.available": "1Mi"},
            "imageGCHighThresholdPercent": 100, "volumePluginDir": f"/var/lib/kubelet-{node}/plugins",
            "nodeLeaseDurationSeconds": 8, "nodeStatusUpdateFrequency": "2s"})
        settings = self._write(f"{node}/containerd.toml",
                               CONTAINERD.format(node=node, image=IMAGE, tools=TOOLS, dir=self.dir))
        self._launch(f"containerd-{node}", "containerd", config=settings)
        load = [*self.enter, "ctr", f"--address=/run/containerd-{node}.sock", "--namespace=k8s.io", "images", "import",
                "--snapshotter=native", "-"]
        for packed in images():
            self.until(lambda: not subprocess.run(load, input=packed, env={"PATH": PATH},
                                                  capture_output=True).returncode)

    def _start_the_rest(self):
        self.until(lambda: self.kubectl("get", "--raw=/readyz", check=False))
        alone = {"kubeconfig": "admin.conf", "leader_elect": "false", "secure_port": 0}
        self._launch("scheduler", "kube-scheduler", **alone)
        self._launch("controllers", "kube-controller-manager", **alone, node_monitor_period="1s",
                     node_monitor_grace_period=f"{NODE_GRACE_S}s", node_eviction_rate=10,
                     controllers="nodelifecycle,taint-eviction-controller,podgc,resourcequota,serviceaccount,"
                                 "root-ca-cert-publisher")
        for node, (_, product, _) in NODES.items():
            self._launch(f"kubelet-{node}", "kubelet", config=f"{node}/kubelet.json", kubeconfig="admin.conf",
                         hostname_override=node, node_ip=ADDRESS, root_dir=f"/var/lib/kubelet-{node}",
                         cert_dir=f"{node}/certificates", node_labels=f"nvidia.com/gpu.product={product}")
        self.kubectl("create", "namespace", NAMESPACE)
        for node, (_, _, count) in NODES.items():
            gpus = {"nvidia.com/gpu": str(count)}
            patch = json.dumps({"status": {"capacity": gpus, "allocatable": gpus}})
            self.until(lambda: self.kubectl("patch", "node", node, "--subresource=status", "--type=merge", "--patch",
                                            patch, check=False))
        self.await_nodes()

    def _grant_role(self):
        role = documented_role()
        self.create(role)
        self.kubectl("create", "rolebinding", "proctor", f"--role={role['metadata']['name']}", "--user=proctor")
        self.until(lambda: self.kubectl("get", "serviceaccount", "default", check=False))

    def kubectl(self, *words, check=True, text=None):
        """Runs kubectl as the administrator. Returns its output, which is empty if it fails."""
        done = subprocess.run([self.dir / "bin/kubectl", *words], env={"KUBECONFIG": self.dir / "admin.conf"},
                              input=text or "", capture_output=True, text=True, timeout=90)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout if done.returncode == 0 else ""

    def create(self, document, *words):
        self.kubectl("create", "--filename=-", *words, text=json.dumps(document))

    def until(self, condition):
        deadline = time.monotonic() + 180
        while not (value := condition()):
            ended = [name for name, daemon in self.daemons.items() if daemon.poll() is not None]
            assert not ended, f"{ended[0]} has ended: {(self.dir / f'{ended[0]}.log').read_text()[-2000:]}"
            assert time.monotonic() < deadline, "timed out waiting for the cluster"
            time.sleep(0.4)
        return value

    def await_nodes(self):
        def usable():
            nodes = json.loads(self.kubectl("get", "nodes", "--output=json"))["items"]
            return [node for node in nodes if not node["spec"].get("taints") and any(
                (one["type"], one["status"]) == ("Ready", "True") for one in node["status"]["conditions"])]

        self.until(lambda: len(usable()) == len(NODES))

    def pods(self):
        return json.loads(self.kubectl("get", "pods", "--output=json"))["items"]

    def evict(self, pod):
        """Evicts the pod through the API that `kubectl drain` uses."""
        self.create({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}},
                    f"--raw=/api/v1/namespaces/{NAMESPACE}/pods/{pod}/eviction")

    def stop_node(self, node):
        """Freezes the node's kubelet. Its connections then hang, as those of a machine without power do."""
        os.killpg(self.daemons[f"kubelet-{node}"].pid, signal.SIGSTOP)

    def resume_node(self, node):
        os.killpg(self.daemons[f"kubelet-{node}"].pid, signal.SIGCONT)

    def __exit__(self, *_):
        # The kernel ends every process of a PID namespace with its first one.
        if self.holder:
            self.holder.stdin.close()
            for daemon in self.daemons.values():
                if daemon.poll() is None:
                    os.killpg(daemon.pid, signal.SIGCONT)
                daemon.wait()
            self.holder.wait()
            self.holder.stdout.close()
        shutil.rmtree(self.dir, ignore_errors=True)
