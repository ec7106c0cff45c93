"""The published schemas and fixtures, with another implementation of JSON Schema as the judge."""

import json
from functools import cache

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from tests.shared import reference

TOP = reference("threadmesh")
MANIFEST = json.loads((TOP / "conformance/manifest.json").read_text())
ANCHOR = TOP / "conformance/fixtures/verification-trust-anchor.json"


def kind_of(file):
    return str(file).rpartition("threadmesh-")[2].removesuffix(".schema.json")


SCHEMAS = {kind_of(each): json.loads(each.read_text()) for each in (TOP / "schema").iterdir()}
REGISTRY = (
    Registry()
    .with_resources((each["$id"], Resource.from_contents(each)) for each in SCHEMAS.values())
    .crawl()
)


@cache
def judge(kind, part=None):
    formats = Draft202012Validator.FORMAT_CHECKER
    assert "date-time" in formats.checkers
    schema = {"$ref": f"{SCHEMAS[kind]['$id']}#/$defs/{part}"} if part else SCHEMAS[kind]
    return Draft202012Validator(schema, registry=REGISTRY, format_checker=formats)
