"""A temporary project whose runs go to the cluster of `kubernetes_cluster`."""

from harness import Project
from kubernetes_cluster import IMAGE, NODE_SELECTORS


def pod_settings(scratch, volumes=None, **keys):
    """Returns a `kubernetes` section whose pods see the folder `scratch` as $S, and their node's name as $NODE.

    `volumes` has the source of each further volume, by the path at which it is mounted.
    """
    volumes = {str(scratch): {"hostPath": {"path": str(scratch)}}, **(volumes or {})}
    tests = {"env": [{"name": "S", "value": str(scratch)},
                     {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
             "volumeMounts": [{"name": f"v{n}", "mountPath": path} for n, path in enumerate(volumes)]}
    spec = {"containers": [tests], "volumes": [{"name": f"v{n}", **how} for n, how in enumerate(volumes.values())]}
    return {"image": IMAGE, "node_selectors": NODE_SELECTORS, "poll_s": 1, "pod": {"spec": spec}, **keys}


class PodProject(Project):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.cluster = cluster
        self.env.update(cluster.env, PATH=f"{self.scratch}/bin:{cluster.env['PATH']}")
        self.kubernetes()

    def kubernetes(self, config=None, **keys):
        self.config(kubernetes=pod_settings(self.scratch, **keys), **config or {})

    def run(self, *words, **keys):
        return super().run("--executor", "kubernetes", "--add-multi-gpu-test", *words, **keys)

    def launch(self, *words):
        return self.start("run", "--executor", "kubernetes", "--json", "--add-multi-gpu-test", *words)

    def pod_names(self):
        return [pod["metadata"]["name"] for pod in self.cluster.pods()]
