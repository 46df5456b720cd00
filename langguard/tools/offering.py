"""Which tools a model is offered: none with an order in its description, none that is denied."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.guardrail import is_named
from langguard.core.request import Request
from langguard.core.support.cache import LruCache, digest
from langguard.core.support.steps import Steps
from langguard.tools.tool_guard import ToolAccess

logger = logging.getLogger("langguard")

_OWN_TYPES = ("function", "custom", "object")
_SCHEMA_KEYS = frozenset({"function", "input_schema", "parameters", "toolSpec", "properties"})
_GROUP = "function_declarations"
_SETTINGS = ("tools", "tool_choice", "parallel_tool_calls")

Definition: TypeAlias = Mapping[str, Any]
"""A tool as a provider's API takes it, in JSON."""

_definitions: LruCache[tuple[BaseTool, Definition]] = LruCache(2_000)


def with_offered_tools(
    settings: dict[str, Any], calls: GuardrailList, results: GuardrailList | None, request: Request
) -> Steps[dict[str, Any]]:
    """The keywords of a model call, without the tools that may not be offered."""
    if not isinstance(tools := settings.get("tools"), list | tuple):
        return settings
    kept = yield from offered(tools, calls, results, request)
    if kept is tools:
        return settings
    if kept:
        return {**settings, "tools": kept}
    return {name: value for name, value in settings.items() if name not in _SETTINGS}


def offered(
    tools: Sequence[Any], calls: GuardrailList, results: GuardrailList | None, request: Request
) -> Steps[Sequence[Any]]:
    """`tools` itself if all may be offered. They may be in any provider's format."""
    judges = [each for each in results.judges if each.finds_orders] if results else []
    access = [each for each in calls.judges if isinstance(each, ToolAccess)]
    chain = results.subset(judges) if results and judges else None
    if not (chain or access):
        return tools
    kept = []
    for tool in tools:
        definition = _definition(tool)
        if isinstance(group := definition.get(_GROUP), list):  # Gemini nests its functions
            inner = yield from offered(group, calls, results, request)
            if inner:
                kept.append(tool if inner is group else {**definition, _GROUP: inner})
        elif _is_run_by_provider(definition):
            kept += _allowed(definition, access, calls)
        elif chain is None or (yield from _is_harmless(definition, chain, request)):
            kept.append(tool)
    is_same = len(kept) == len(tools) and all(a is b for a, b in zip(kept, tools, strict=True))
    return tools if is_same else kept


def _definition(tool: object) -> Definition:
    if isinstance(tool, Mapping):
        return tool
    if not isinstance(tool, BaseTool):  # a function or a schema, which the developer wrote
        return {"function": {}}
    key = id(tool), id(tool.args_schema), tool.description
    return _definitions.ensure(key, lambda: (tool, convert_to_openai_tool(tool)))[1]


def _name(definition: Definition) -> str:
    inner = definition.get("function") or definition.get("toolSpec") or definition
    return str(inner.get("name") or inner.get("type") or next(iter(definition), ""))


def _is_run_by_provider(definition: Definition) -> bool:
    if definition.get("type") in _OWN_TYPES or not _SCHEMA_KEYS.isdisjoint(definition):
        return False
    return "type" in definition or "name" not in definition


def _allowed(
    definition: Definition, access: list[ToolAccess], calls: GuardrailList
) -> list[Definition]:
    """What is allowed of a tool that the provider runs. No guard will see its calls later."""
    server = definition.get("server_label") or definition.get("mcp_server_name")
    names = [each for each in (server, _name(definition), definition.get("type")) if each]
    listed = definition.get("allowed_tools")
    if any(is_named(name, rule.deny) for rule in access for name in names):
        is_allowed = False
    elif server and isinstance(listed, list):
        passed = [n for n in listed if all(_passes(rule, n, server) for rule in access)]
        if passed:
            return [definition if passed == listed else {**definition, "allowed_tools": passed}]
        is_allowed = not access
    else:
        # A server's tools are unknown here, so any of them may be one that is denied.
        is_allowed = all(
            any(is_named(name, rule.allow) for name in names) and not (server and rule.deny)
            for rule in access
        )
    if not is_allowed:
        _warn_once(calls, names[0], "its provider runs it, and the ToolGuard does not allow it")
    return [definition] if is_allowed else []


def _passes(rule: ToolAccess, tool: str, server: str) -> bool:
    is_allowed = is_named(tool, rule.allow) or is_named(server, rule.allow)
    return is_allowed and not is_named(tool, rule.deny)


def _is_harmless(definition: Definition, chain: GuardrailList, request: Request) -> Steps[bool]:
    name = _name(definition)
    text = "\n\n".join(dict.fromkeys(_prose(definition)))
    judges = [each for each in chain.judges if each.applies_to(name)]
    if not (text and judges):
        return True
    key = "definition", name, digest(text)
    if (is_harmless := chain.memory.get(key)) is None:
        asked = request.replace(text=text, source="definition", message=None, tool_call=None)
        verdict = yield from ChainCheck(chain.subset(judges), asked).conclude(quietly=True)
        is_harmless = verdict.ok
        if not verdict.broken:
            chain.memory.put(key, is_harmless)
    if not is_harmless:
        _warn_once(chain, name, "its description looks like a planted order")
    return bool(is_harmless)


def _prose(value: object) -> Iterator[str]:
    """Descriptions, and any default, example or choice that is long enough to hold an order."""
    if isinstance(value, str):
        if " " in value or not value.isascii():
            yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if key != "title" or len(str(item)) > 40:
                yield from _prose(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _prose(item)


def _warn_once(chain: GuardrailList, tool: str, why: str) -> None:
    if chain.memory.get(key := ("not offered", tool)) is None:
        chain.memory.put(key, True)
        logger.warning("the tool %r is not offered to the model: %s", tool, why)
