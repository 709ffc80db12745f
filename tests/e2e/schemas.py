"""Loads the published JSON Schemas and validates documents against them."""

import json

from jsonschema import Draft7Validator

from harness import ROOT

FOLDER = ROOT / "schemas"


def load(name):
    return json.loads((FOLDER / f"{name}.schema.json").read_text())


def objects_in(schema):
    """Yields every part of a schema that describes an object with named properties."""
    if isinstance(schema, dict):
        if "properties" in schema and "type" in schema:
            yield schema
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else []:
        yield from objects_in(part)


def closed(schema):
    """Forbids undescribed keys in `schema`. Readers must ignore such keys, but Proctor must not print any."""
    for part in list(objects_in(schema)):
        part["additionalProperties"] = False
    return schema


def violations(schema, document):
    return [f"{list(error.absolute_path)}: {error.message}" for error in Draft7Validator(schema).iter_errors(document)]


def described_keys(schema):
    return {key for part in objects_in(schema) for key in part["properties"]}


def keys_in(document):
    if isinstance(document, dict):
        return set(document) | keys_in(list(document.values()))
    return set().union(*map(keys_in, document)) if isinstance(document, list) else set()
