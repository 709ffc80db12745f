"""Checks that the schema of the server's file agrees with the parser."""

import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

import schemas
from harness import ROOT
from test_file_schemas import CONFIG, replaced, variants

SCHEMA = schemas.load("server")
LEAST = {"state": "state", "forge": {}, "repositories": [{"name": "acme/engine", "clone_url": "engine"}]}
OWN = {
    "version": 1,
    "listen": "[::1]:65535",
    "public_url": "https://ci.example.org",
    "state": "state",
    "workspace": "work",
    "executor": "local",
    "inventory": "gpus.yml",
    "pages": "public",
    "webhook": "https://results.example.org",
    "forge": {"kind": "github", "api_url": "https://api.example.org", "login": "bot", "app_id": "Iv1.a", "poll_s": 9,
              "write_gap_s": 1, "writes_per_hour": 99},
    "limits": {"runs": 1, "jobs": 2, "gpu_hours": 0.5, "debug_hours": 1},
    "tests": {"user": ["nobody"], "wrapper": ["env"], "env": ["NCCL_*"]},
    "stage_slurm_keys": ["time"],
    "stage_images": ["registry.example/*"],
    "repositories": [{
        "name": "acme/engine", "id": 7, "clone_url": "engine", "post_merge": False, "test": "head",
        "submodules": ["acme/*"], "lfs": "https://lfs.example.org",
        "allow": {"run": ["ana"], "skip": "bob", "high_priority": []},
        "branches": ["release/*"], "on_failure": {"bisect": False, "waive_pr": True}, "auto_run": True,
        "bug_url": "https://bugs.example/",
        "schedules": [{"name": "nightly", "cron": "0 2 * * *", "branch": "main", "run": ["--post-merge"]},
                      {"name": "unwaive", "cron": "0 4 * * sat", "verify_waivers": {"repeat": 20}}],
        "forks": {"unconfined": True, "require_commit": True},
        "checks": {"title": {"pattern": "^a", "example": "a"}, "sections": ["Tests"], "waiver_note": True}}],
}
# These keys share their parser with proctor.yml, whose schema is tested against it.
SHARED = ["webhooks", "slurm", "kubernetes", "clusters", "agents", "launcher", "keep"]
NOT_ON_THE_SERVER = ["wrapper", "journals"]


def parser_errors(project, document):
    project.write("server.yml", json.dumps(document))
    result = project.proctor("serve", "--config", "server.yml", "--backup", "unused", code=2)  # needs no secrets
    return [line for line in result.err.splitlines() if "error:" in line and "nothing to back up" not in line]


def test_the_parser_knows_every_key_of_the_schema(project):
    example = {**OWN, **{key: CONFIG[key] for key in SHARED}}
    example["slurm"] = {key: value for key, value in example["slurm"].items() if key not in NOT_ON_THE_SERVER}
    example["stage_slurm_keys"] = SCHEMA["definitions"]["job_key"]["enum"]
    assert schemas.described_keys(SCHEMA) <= schemas.keys_in(example)
    assert schemas.violations(SCHEMA, example) == parser_errors(project, example) == []


def test_the_schema_knows_every_key_of_the_parser():
    source = "".join((ROOT / f"src/server/state/{name}_config.cpp").read_text() for name in ("server", "branch"))
    parsed = {frozenset(re.findall(r'"(\w+)"', keys)) for keys in re.findall(r"has_only\(\s*\{([^}]*)\}", source)}
    own = {**SCHEMA, "properties": {key: {} if key in SHARED else part for key, part in SCHEMA["properties"].items()}}
    assert parsed == {frozenset(part["properties"]) for part in schemas.objects_in(own)}


def test_the_shared_keys_are_described_as_in_proctor_yml():
    project = schemas.load("proctor")
    assert SCHEMA["definitions"]["server_event"]["enum"] == [
        *project["definitions"]["webhook_event"]["enum"], "branch.red", "branch.culprit", "branch.green"]
    expected = json.loads(json.dumps(project["properties"]).replace("/webhook_event", "/server_event"))
    slurm = {key: part for key, part in expected["slurm"]["properties"].items() if key not in NOT_ON_THE_SERVER}
    expected = {**expected, "slurm": {**expected["slurm"], "properties": slurm}}
    assert {key: SCHEMA["properties"][key] for key in SHARED} == {key: expected[key] for key in SHARED}


@pytest.mark.parametrize("key", OWN)
def test_schema_and_parser_refuse_the_same_documents(project, key):
    validator = Draft7Validator(SCHEMA)
    disagreements = []
    for path, value in variants({key: OWN[key]}, SCHEMA["properties"][key]):
        document = replaced({**LEAST, key: OWN[key]}, path, value) if path else {**LEAST, key: OWN[key], "bogus": 1}
        errors = parser_errors(project, document)
        if validator.is_valid(document) == bool(errors):
            disagreements.append((path, value, errors))
    assert not disagreements, "\n".join(map(str, disagreements))


@pytest.mark.parametrize(
    "keys",
    [
        {"state": ...},
        {"forge": ...},
        {"repositories": ...},
        {"listen": "localhost:65536"},
        {"limits": {"gpu_hours": 1_000_001}},
        {"forge": {"kind": "gitea"}},
        {"forge": {"kind": "gitea", "api_url": "https://git.example.org", "app_id": 1}},
        {"executor": "slurm", "inventory": "gpus.yml"},
        {"executor": "slurm", "tests": {"user": "nobody"}},
        {"slurm": {"wrapper": "env"}},
        {"executor": "fleet"},
        {"clusters": [{"name": "a", "kind": "slurm", "gpu_types": "CPU", "slurm": {"wrapper": "env"}}]},
        {"repositories": [{"name": "../engine", "clone_url": "engine"}]},
    ],
    ids=str,
)
def test_schema_and_parser_both_refuse(project, keys):
    document = {key: value for key, value in {**LEAST, **keys}.items() if value is not ...}
    assert schemas.violations(SCHEMA, document) and parser_errors(project, document)


@pytest.mark.parametrize("line", ["state:\u00a0here", "\u00a0\u00a0state: here", "state: here\u00a0"])
def test_a_no_break_space_is_named(project, line):
    project.write("server.yml", f"forge: {{kind: github}}  #\u00a0harmless\n{line}\n")
    said = project.proctor("serve", "--config", "server.yml", "--backup", "unused", code=2).err
    assert re.search(r"server.yml:2: .*no-break space", said) and said.count("no-break") == 1


def test_the_documented_examples_match_the_schema():
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("server.md", "github.md"))
    for text in re.findall(r"```yaml\n(.*?)```", pages, re.S):
        assert schemas.violations(SCHEMA, {**LEAST, **yaml.safe_load(text)}) == [], text
