"""GitHub's published REST and GraphQL schemas, installed by npm on first use and then kept."""

import fcntl
import json
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import graphql
import jsonschema
import pytest

REST = "@octokit/openapi@24.0.0", "@octokit/openapi/generated/api.github.com.json"
GRAPH = "@octokit/graphql-schema@16.0.0", "@octokit/graphql-schema/schema.json"
WEBHOOKS = (
    "@octokit/webhooks-examples@7.6.1",
    "@octokit/webhooks-examples/api.github.com/index.json",
)
FOLDER = Path(__file__).parents[1] / ".tools/github-schemas"


def _load(package, file):
    FOLDER.mkdir(parents=True, exist_ok=True)
    kept = FOLDER / f"{package.partition('/')[2]}.json"
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            if not shutil.which("npm"):
                pytest.skip("needs npm")
            flags = "--no-save", "--ignore-scripts", "--no-audit", "--silent", "--prefix", FOLDER
            subprocess.run(["npm", "install", *flags, package], check=True)
            (FOLDER / "node_modules" / file).rename(kept)
            shutil.rmtree(FOLDER / "node_modules")  # 400 MB of other editions
    return kept.read_bytes()


def _with_null(node):
    """OpenAPI 3.0's `nullable`, in JSON Schema's terms."""
    if node.get("nullable") is True:
        del node["nullable"]
        return {"anyOf": [node, {"type": "null"}]}
    return node


@cache
def rest():
    return json.loads(_load(*REST), object_hook=_with_null)


@cache
def graph():
    data = json.loads(_load(*GRAPH))
    return graphql.build_client_schema(data.get("data", data), assume_valid=True)


@cache
def webhook_examples():
    """Real payloads, by their event."""
    return {each["name"]: each["examples"] for each in json.loads(_load(*WEBHOOKS))}


def _resolved(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = rest()["components"][kind][name]
    return node


def _json(node):
    return _resolved(node)["content"]["application/json"]["schema"]


def validate(value, schema):
    jsonschema.Draft4Validator({"allOf": [schema], "components": rest()["components"]}).validate(
        value
    )


def check_request(method, template, query, body):
    operation = rest()["paths"][template][method.lower()]
    known = {_resolved(each)["name"]: _resolved(each) for each in operation.get("parameters", ())}
    for name, value in query.items():
        schema = known[name]["schema"]
        validate(int(value) if schema["type"] == "integer" else value, schema)
    if body:
        schema = _json(operation["requestBody"])
        validate(body, schema)
        assert set(body) <= set(schema.get("properties") or schema["anyOf"][0]["properties"]), body


def response(method, template, status, facts):
    """`facts`, with every other required field filled in, and held to the operation's schema."""
    schema = _json(rest()["paths"][template][method.lower()]["responses"][str(status)])
    body = _filled(schema, facts)
    validate(body, schema)
    return body


def _filled(schema, given=...):
    schema = _resolved(schema)
    if parts := [_resolved(each) for each in schema.get("allOf", ())]:
        parts = [each.get("anyOf", [each])[0] for each in parts]  # without their `nullable`
        fields = {name: field for each in parts for name, field in each["properties"].items()}
        required = [name for each in parts for name in each.get("required", ())]
        schema = {"properties": fields, "required": required}
    if options := schema.get("anyOf") or schema.get("oneOf"):
        if given is None or (given is ... and {"type": "null"} in options):
            return None
        return _filled(next((each for each in options if "properties" in each), options[0]), given)
    if schema.get("type") == "array":
        return [] if given is ... else [_filled(schema["items"], each) for each in given]
    if "properties" in schema:
        given = {} if given is ... else given
        names = dict.fromkeys([*schema.get("required", ()), *given])
        # The schema requires a few fields that it does not describe.
        fields = {name: {"enum": [None]} for name in schema.get("required", ())}
        fields |= schema["properties"]
        return {name: _filled(fields[name], given.get(name, ...)) for name in names}
    if given is not ...:
        return given
    blank = {"string": "", "integer": 0, "number": 0, "boolean": False, "object": {}}
    return schema["enum"][0] if "enum" in schema else blank[schema["type"]]


def route(templates, method, path):
    """The template among `templates` that a request is for, and the values in its path."""
    for each_method, template in templates:
        match = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path)
        if match and each_method == method:
            return template, match.groups()
    return None, ()


@cache
def _document(query):
    document = graphql.parse(query)
    assert graphql.validate(graph(), document) == []
    return document


def execute(query, variables, root):
    """Runs a query against GitHub's own schema. A list stands for a connection, and is paged."""

    def resolve(source, info, **args):
        value = source.get(info.field_name)
        value = value(**args) if callable(value) else value
        if value is None or not graphql.get_named_type(info.return_type).name.endswith(
            "Connection"
        ):
            return value
        size = args.get("first") or args["last"]
        assert 1 <= size <= 100
        start = int(args.get("after") or 0) if "first" in args else max(len(value) - size, 0)
        page = {"hasNextPage": start + size < len(value), "endCursor": str(start + size)}
        return {"nodes": value[start : start + size], "pageInfo": page}

    return graphql.execute_sync(
        graph(), _document(query), root, variable_values=variables, field_resolver=resolve
    )
