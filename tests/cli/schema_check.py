"""Holds kernfit's JSON against the published schema, made strict."""

import functools
import importlib.util
import json
import os
from pathlib import Path

SCHEMA_FILE = Path(__file__).resolve().parents[2] / "schema/kernfit.schema.json"
SCHEMA = json.loads(SCHEMA_FILE.read_text())
COMMANDS = [each["$ref"].rpartition("/")[2] for each in SCHEMA["anyOf"]]
CAN_VALIDATE = bool(importlib.util.find_spec("jsonschema")) or "KERNFIT_REQUIRE_TOOLS" in os.environ


def strict(node):
    """The same schema, but any key or word that it does not declare fails."""
    if isinstance(node, list):
        return [strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = dict(node)
    if "$ref" in node and "properties" in node:
        base = SCHEMA["$defs"][node.pop("$ref").rpartition("/")[2]]
        node["type"] = "object"
        node["required"] = base["required"] + node["required"]
        node["properties"] = base["properties"] | node["properties"]
    if isinstance(node.get("examples"), list):
        node["enum"] = node["examples"] + ([None] if "null" in node["type"] else [])
    node = {key: strict(value) for key, value in node.items()}
    return node | {"additionalProperties": False} if "properties" in node else node


@functools.cache
def validator(command, is_strict=True):
    import jsonschema

    definitions = strict(SCHEMA["$defs"]) if is_strict else SCHEMA["$defs"]
    return jsonschema.Draft202012Validator({"$ref": f"#/$defs/{command}", "$defs": definitions})


def faults(command, document, is_strict=True):
    errors = validator(command, is_strict).iter_errors(document)
    return [f"{list(error.absolute_path)}: {error.message[:200]}" for error in errors]


def check_outputs(arguments, stdout, folder):
    """Validates what one run has printed, and the file of its --report."""
    # The huge reports of the tests of scale would take minutes.
    largest = 500_000
    if "--data" in arguments[:1]:
        arguments = arguments[2:]
    command = next((word for word in arguments[:2] if word in [*COMMANDS, "schema"]), "check")
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    texts = [stdout] if command != "run" else []
    if "--report" in own[:-1] and (saved := Path(folder, own[own.index("--report") + 1])).is_file():
        texts.append(saved.read_text(errors="replace"))
    for text in texts:
        if CAN_VALIDATE and text.startswith('{\n  "schema"') and len(text) < largest:
            found = faults(command, json.loads(text))
            assert not found, f"the JSON of {command} breaks the schema: {found[:5]}"
