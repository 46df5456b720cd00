"""Sketch a JSON Schema as the value it describes. Shown only a schema, small models copy it."""

import json
from collections.abc import Mapping
from typing import Any

_LEVELS = 5


def outline(schema: Mapping[str, Any]) -> str:
    """For example `{"tags": [<string>, ...]}`. A copy of it does not parse, so never passes."""

    def sketch(node: Any, levels: int) -> str:
        if not isinstance(node, Mapping) or not levels:
            return "<value>"
        if isinstance(reference := node.get("$ref"), str):
            node = schema.get("$defs", {}).get(reference.removeprefix("#/$defs/"))
            if not isinstance(node, Mapping):
                return "<value>"
        if fields := node.get("properties"):
            pairs = (
                f"{_dumps(name)}: {sketch(field, levels - 1)}" for name, field in fields.items()
            )
            return "{" + ", ".join(pairs) + "}"
        if "items" in node:
            return f"[{sketch(node['items'], levels - 1)}, ...]"
        if choices := node.get("anyOf") or node.get("oneOf"):
            return " or ".join(sketch(choice, levels - 1) for choice in choices)
        if values := [node["const"]] if "const" in node else node.get("enum"):
            return f"<{' or '.join(map(_dumps, values))}>"
        types = node.get("type", "value")
        return f"<{' or '.join(types) if isinstance(types, list) else types}>"

    return sketch(schema, _LEVELS)


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
