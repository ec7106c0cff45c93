"""The models against the published schemas: field by field, and on altered documents."""

import json
import os
import random

import pytest

from tests.mesh import meshes
from tests.mesh.published import MANIFEST, REGISTRY, SCHEMAS, TOP, judge, kind_of
from wardfs.mesh import rpc, validation
from wardfs.mesh.methods import Command

RPC = SCHEMAS["jsonrpc"]
LIMITS = ("pattern", "minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum")
SAMPLED = None if os.environ.get("WARDFS_TEST_EVERY_ALTERATION") else 80  # of each document


def outline(schema, resolve):
    """Names, types, choices and limits, however a schema spells them."""
    if "$ref" in schema:
        return outline(*resolve(schema["$ref"]))
    if "allOf" in schema and "type" not in schema:
        return outline(schema["allOf"][0], resolve)
    ways = [x for x in schema.get("oneOf") or schema.get("anyOf", ()) if x.get("type") != "null"]
    if ways and "type" not in schema:
        found = [outline(each, resolve) for each in ways]
        return found[0] if len(found) == 1 else found
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return set(choices)
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    said = {"type": kind} | {name: schema[name] for name in LIMITS if name in schema}
    if "items" in schema:
        said["items"] = outline(schema["items"], resolve)
    if "properties" in schema:
        said["fields"] = {k: outline(v, resolve) for k, v in schema["properties"].items()}
        said["required"] = set(schema.get("required", ()))
        said["is closed"] = schema["additionalProperties"] is False
    elif kind == "object":
        said["size"] = schema["minProperties"], schema["maxProperties"]
    return said


def theirs(schema, within):
    def by(resolver):
        def resolve(address):
            found = resolver.lookup(address)
            return found.contents, by(found.resolver)

        return resolve

    return outline(schema, by(REGISTRY.resolver(within["$id"])))


def ours(model):
    schema = model.model_json_schema()

    def resolve(address):
        return schema["$defs"][address.rpartition("/")[2]], resolve

    return outline(schema, resolve)


def part_for(method):
    """The name of the definition that holds a method's params."""
    for name, part in RPC["$defs"].items():
        wanted = part.get("if", {}).get("properties", {}).get("method", {})
        if method in wanted.get("enum", [wanted.get("const")]):
            return name
    raise LookupError(method)


@pytest.mark.parametrize("kind", validation.MODELS)
def test_a_model_has_its_schemas_fields_and_limits(kind):
    assert ours(validation.MODELS[kind]) == theirs(SCHEMAS[kind], SCHEMAS[kind])


def test_every_schema_and_method_has_a_model():
    assert {*validation.KINDS, "types", "conformance-manifest"} == SCHEMAS.keys()
    assert rpc.METHODS.keys() == set(RPC["$defs"]["request"]["properties"]["method"]["enum"])


@pytest.mark.parametrize("method", rpc.METHODS)
def test_a_methods_params_have_the_schemas_fields_and_limits(method):
    published = theirs(RPC["$defs"][part_for(method)]["then"]["properties"]["params"], RPC)
    key = published["fields"].pop("idempotencyKey", None)
    published["required"].discard("idempotencyKey")
    assert ours(rpc.METHODS[method]) == published
    is_command = issubclass(rpc.METHODS[method], Command)
    assert key == (ours(rpc._Key)["fields"]["idempotencyKey"] if is_command else None)


def enumerations(value):
    if isinstance(value, dict) and "enum" in value:
        yield value["enum"]
    for each in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from enumerations(each)


WORDS = list(enumerations(SCHEMAS))
ODD = [None, 0, -1, 1.0, 1.5, True, False, "", "x", [], {}]
TIMES = ["2026-02-30T00:00:00Z", "2026-08-20", "2026-08-20T09:00:00", "2026-08-20T09:00:00.1+02:00"]


def alterations(value, fields):
    """Each with one change. `fields` are values that the other documents have, by name."""
    if isinstance(value, dict):
        yield {**value, "extra": 1}
        yield from ({**value, k: v} for k, v in fields.get(frozenset(value), {}).items())
        for key, inner in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from ({**value, key: each} for each in (*alterations(inner, fields), *ODD))
    elif isinstance(value, list) and value:
        for each in (value[0], *alterations(value[0], fields)):
            yield from ([each, *value[1:]], [*value, each])
        yield from (value[:n] + value[n + 1 :] for n in range(len(value)))
    elif isinstance(value, str):
        yield from sorted({word for words in WORDS if value in words for word in words})
        yield from TIMES if value.endswith("Z") else ()


def objects(value):
    if isinstance(value, dict):
        yield value
    for each in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from objects(each)


def documents():
    found = [
        (kind_of(case["schema"]), json.loads((TOP / case["fixture"]).read_text()), case["valid"])
        for case in MANIFEST["schemaCases"]
    ]
    every = [each for _, document, _ in found for each in objects(document)]
    fields = {
        frozenset(one): {
            k: v for two in every if one.keys() < two.keys() for k, v in two.items() if k not in one
        }
        for one in every
    }
    return found, fields


def is_taken(kind, document):
    try:
        model = validation.read(kind, document)
    except ValueError:
        return False
    assert kind == "jsonrpc" or model.dump() == document
    return True


@pytest.mark.parametrize("kind", validation.MODELS)
def test_a_model_and_its_schema_agree_on_altered_fixtures(kind):
    found, fields = documents()
    answers = set()
    for document, is_valid in (each[1:] for each in found if each[0] == kind):
        altered = list(alterations(document, fields))
        if SAMPLED:
            altered = random.Random(8).sample(
                altered, min(len(altered), SAMPLED * (1 + is_valid) // 2)
            )
        for each in altered:
            answers.add(answer := judge(kind).is_valid(each))
            assert is_taken(kind, each) == answer, each
    assert answers == {True, False}


def test_frames_and_their_schema_agree():
    name = {"senderIncarnationId": "inc_0000001", "messageId": "msg_0000001"}
    finding = {"resolution": "manual-required", "evidenceRefs": ["log"]}
    which = {"submissionId": "sub_0000001", "expectedRevision": 1}
    task = {**meshes.A, "harness": "h", "runtime": {"runId": "r"}, "adapterRef": {"k": None}}
    samples = [
        meshes.frame("audit.list", **name),
        meshes.frame("tasks.register", task=task),
        meshes.frame("adapter.reconcileSubmission", **which, reconciliation=finding),
        rpc.success("one", "tasks.get", None),
        rpc.failure(None, rpc.invalid(ValueError("why"))),
    ]
    for sample in samples:
        assert is_taken("jsonrpc", sample)
        for each in alterations(sample, {}):
            assert is_taken("jsonrpc", each) == judge("jsonrpc").is_valid(each), each
