"""Checks that the schemas of proctor.yml and of stage files agree with the parser."""

import copy
import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

import schemas
from harness import ROOT

RETRY = {"times": 1, "within_s": 5}
INPUTS = {"only": ["*"], "ignore": ["docs/*"], "env": ["MODELS"], "probe": ["pip", "freeze"], "observe": True}
JOB = {
    **dict.fromkeys("partition account qos constraint reservation mem gres nodelist exclude licenses".split(), "a"),
    "cpus_per_task": 4,
    "nice": 1,
    "exclusive": True,
    "time": "1:30:00",
    "options": ["--switches=1"],
    "srun_options": ["--mpi=pmix"],
    "preflight": ["true"],
    "wrapper": ["env"],
}
CONFIG = {
    "version": 1,
    "project": "engine",
    "test_lists": ["test_lists"],
    "stages": "stages",
    "waives": "waives.txt",
    "durations": "durations.json",
    "runners": [{"match": "*", "stages": ["*"], "kind": "pytest", "dir": "tests", "command": ["python3", "-m"],
                 "split": "file", "isolate": "entry", "env": {"Lab": "{root}"}}],
    "retry": RETRY,
    "gpu_types": {"Lab": {"device": "*4090*", "compute_capability": "8.9", "gres": "lab", "names": ["AD102"]}},
    "changes": {
        "multi_gpu": ["a/*"],
        "add": [{"paths": "b/*", "stages": "*"}],
        "only": [{"paths": "c/*", "keep": "*"}, {"paths": "d/*", "drop": "*"}],
    },
    "hang": {"silence_s": 9, "diagnostic": "py-spy dump", "diagnostic_timeout_s": 3},
    "check": {"ignore": ["idle-scope", {"rule": "unknown-scope", "files": "qa/*"}]},
    "inputs": INPUTS,
    "reuse_days": 2,
    "gate": {"repeat_changed": 2},
    "gpu_ids": "index",
    "gpu_release_s": 3,
    "share_gpus_with": "*desktop*",
    "secrets": ["LICENSE_*"],
    # A schema cannot say that `max` must not be below `min`, so no floor here has both.
    "floors": [{"test": "*", "metric": "copy", "gpu": "Lab", "min": 1},
               {"test": "*", "metric": "latency", "gpu": "Lab", "max": 9, "regression_percent": 5, "better": "lower"}],
    "resources": [{"test": "a", "marker": "m", "stages": "*", "gpus": 1},
                  {"resource_group": "gpus", "gpu_memory_gib": 1.5}],
    "webhook": {"attempts": 2, "timeout_s": 1, "backoff_s": 0.5},
    "webhooks": [{"url_env": "A", "headers_env": {"Authorization": "B"}, "events": ["run.finished"], "when": "failure",
                  "format": "github-status", "context": "ci"}, {"url_env": "C", "template": "message.json"}],
    "keep": {"runs": 5, "logs": 2},
    "slurm": {
        **JOB,
        "high_priority": {"qos": "high", "nice": 0, "partition": "fast"},
        "journals": "jobs",
        "proctor": "/bin/proctor",
        "retries": 1,
        "share_work": False,
        "poll_s": 1,
        "patience_s": 9,
        "ssh": "login",
        "remote_dir": "work",
        "image": "ci:1",
        "container": "enter {image}",
    },
    "kubernetes": {"context": "ci", "namespace": "ci", "loader_image": "busybox", "node_selectors": {"Lab": {"a": "b"}},
                   "pod": {}, "pending_s": 9, "lease_s": 9},
    "clusters": [{"name": "hpc", "kind": "slurm", "gpu_types": "H100", "spill_after_s": 0, "slurm": {}}],
    "agents": {"aarch64": "agent"},
    "launcher": {"command": "mpirun", "nodes": 2},
}
STAGES = {
    "version": 1,
    "stages": [
        {"name": "CPU-Build", "run": ["make", "all"], "gpus": 0, "inputs": INPUTS, "outputs": ["build"]},
        {
            "name": "H100-Tests",
            "list": "smoke",
            "shards": 2,
            "needs": ["CPU-Build"],
            "gpu": "A100",
            "gpus": 2,
            "nodes": 1,
            "tasks": "once",
            "backend": "cpp",
            "phase": "post_merge",
            "on_demand": True,
            "facts": {"lab": "north"},
            "env": {"SEED": 1},
            "timeout_s": 60,
            "silence_s": 30,
            "retry": RETRY,
            "parallel": False,
            "slurm": JOB,
            "disabled": "no machine", "arch": "aarch64", "image": "ci:1",
        },
    ],
}
EXAMPLES = {"proctor": CONFIG, "stage-file": STAGES}
OF_EVERY_TYPE = [None, "", "x", True, 0, -1, 1.5, [], [""], [["x"]], {}, {"bogus": 1}]
# Values around each limit in a schema are tried anyway. These large values find a limit that the schema lacks.
LARGE = [10**10]
# A schema cannot check that a name exists in another file, so these errors are ignored.
DANGLING = re.compile(r"which is no stage|no list|which does not exist")


def paths_in(value, path=()):
    yield path, value
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    for key, item in items:
        yield from paths_in(item, (*path, key))


def replaced(document, path, value):
    root = [copy.deepcopy(document)]
    parent, last = root, 0
    for key in path:
        parent, last = parent[last], key
    parent[last] = value
    return root[0]


def around_limits(schema):
    limits = {value for path, value in paths_in(schema) if path and str(path[-1]).lower().endswith("imum")}
    # A project with that many shards is slow to load, and would exceed the limit on stages anyway.
    return sorted({limit + step for limit in limits for step in (-1, 0, 1)} - {99_999, 100_000})


def variants(document, schema):
    """Yields (path, value) edits that replace one value, remove one key or add one key."""
    numbers = LARGE + around_limits(schema)
    for path, value in paths_in(document):
        others = OF_EVERY_TYPE + (numbers if type(value) in (int, float) else [])
        if isinstance(value, dict):
            others += [{**value, "bogus": "x"}] + [{k: v for k, v in value.items() if k != key} for key in value]
        for other in others:
            yield path, other


def parser_errors(project, name, document):
    if name == "proctor":
        project.write("proctor.yml", json.dumps(document))
        words = ["prune"]  # reads proctor.yml, and none of the paths in it
    else:
        project.write("stages/all.yml", json.dumps(document))
        project.write("test_lists/smoke.txt", "true\n")
        words = ["stages"]
    result = project.finish(project.start(*words))
    assert result.code in (0, 2), (result, document)
    return [line for line in result.err.splitlines() if "error:" in line and not DANGLING.search(line)]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_parser_knows_every_key_of_the_schema(project, name):
    schema = schemas.load(name)
    assert schemas.described_keys(schema) <= schemas.keys_in(EXAMPLES[name])
    assert schemas.violations(schema, EXAMPLES[name]) == parser_errors(project, name, EXAMPLES[name]) == []


def test_the_schemas_know_every_key_of_the_parser():
    files = ["config.cpp", "stage_file.cpp", "cluster_config.cpp", "webhook_config.cpp", "inputs.cpp", "resources.cpp"]
    source = "".join((ROOT / "src/catalog" / file).read_text() for file in files)

    def key_sets(pattern):
        return [frozenset(re.findall(r'"(\w+)"', keys)) for keys in re.findall(pattern, source)]

    sbatch, job, slurm, kubernetes, common = key_sets(r"k_\w+_keys\{([^}]*)\}")
    parsed = {*key_sets(r"has_only\(\s*\{([^}]*)\}"), sbatch | job, sbatch | job | slurm | common,
              kubernetes | common}
    described = {frozenset(part["properties"]) for name in EXAMPLES for part in schemas.objects_in(schemas.load(name))}
    assert parsed == described


@pytest.mark.parametrize("name, key", [(name, key) for name, example in EXAMPLES.items() for key in example])
def test_schema_and_parser_refuse_the_same_documents(project, name, key):
    schema = schemas.load(name)
    validator = Draft7Validator(schema)
    example = {key: EXAMPLES[name][key]}
    disagreements = []
    for path, value in variants(example, schema):
        document = replaced(example, path, value)
        errors = parser_errors(project, name, document)
        if validator.is_valid(document) == bool(errors):
            disagreements.append((path, value, errors))
    assert not disagreements, "\n".join(map(str, disagreements))


@pytest.mark.parametrize(
    "keys",
    [
        {"list": "smoke"},
        {"shards": 2},
        {"name": "CPU Build"},
        {"gpus": 1},
        {"name": "H100-X", "gpu": "CPU", "gpus": 1},
        {"run": "make\nmake install"},
        {"env": {"CUDA_VISIBLE_DEVICES": "0"}},
        {"env": {"A=B": "c"}},
        {"slurm": {"time": "0:00"}},
        {"slurm": {"time": "1:2:3:4"}},
    ],
    ids=json.dumps,
)
def test_schema_and_parser_both_refuse_an_invalid_step(project, keys):
    document = {"stages": [{"name": "CPU-Build", "run": "make", **keys}]}
    assert schemas.violations(schemas.load("stage-file"), document) and parser_errors(project, "stage-file", document)


def test_the_projects_own_files_and_the_documented_examples_match_the_schemas(project):
    written = {file["path"]: file["text"] for file in project.proctor("init", "--force", "--json").json["files"]}
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.S)
    configs = [(ROOT / "proctor.yml").read_text(), written["proctor.yml"], examples[0], ""]
    stages = [path.read_text() for path in [*ROOT.glob("stages/*.yml"), ROOT / "packaging/gpu-suite/cpu.yml"]]
    for name, texts in [("proctor", configs), ("stage-file", [*stages, written["stages/ci.yml"], examples[1]])]:
        for text in texts:
            assert schemas.violations(schemas.load(name), yaml.safe_load(text)) == [], text


@pytest.mark.parametrize("folder", [".", "output"])
def test_schemas_are_valid_and_their_shared_definitions_are_equal(folder):
    """Each schema repeats the definitions that it uses, so that a validator needs no other file."""
    definitions = {}
    for path in (schemas.FOLDER / folder).glob("*.json"):
        schema = json.loads(path.read_text())
        Draft7Validator.check_schema(schema)
        for name, definition in schema.get("definitions", {}).items():
            assert definitions.setdefault(name, definition) == definition, (path, name)
    assert definitions
