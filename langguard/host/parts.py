"""Look inside the host's models, tools and compiled graphs."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from langguard.host import assign, private
from langguard.host.tasks import is_graph

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

T = TypeVar("T")

_STRUCTURED = "ls_structured_output_format"


@cache
def structured_keyword() -> str:
    """The keyword that `with_structured_output` binds."""
    return private(_names_in(BaseChatModel.with_structured_output), _STRUCTURED)  # type: ignore[no-any-return]


def _names_in(function: Callable[..., object]) -> dict[str, str]:
    """The keywords that a function passes, and the functions that it defines."""
    constants = inspect.unwrap(function).__code__.co_consts
    names = (n for c in constants for n in (c if type(c) is tuple else [getattr(c, "co_name", c)]))
    return {name: name for name in names if isinstance(name, str)}


def picks_model(runnable: object) -> bool:
    """Whether this is what `init_chat_model` gives, to build the model from each call's config."""
    module = sys.modules.get("langchain.chat_models.base")
    return module is not None and isinstance(runnable, private(module, "_ConfigurableModel"))


def model_details(
    model: BaseChatModel, kwargs: Mapping[str, object]
) -> tuple[dict[str, object], dict[str, Any]]:
    """What a chat model would tell `on_chat_model_start` of a call: itself, and the keywords."""
    kwargs = {key: value for key, value in kwargs.items() if key != structured_keyword()}
    parameters = private(model, "_get_invocation_params")(**kwargs)
    metadata = {**private(model, "_get_ls_params")(**kwargs), **(model.metadata or {})}
    options = {key: parameters[key] for key in kwargs.keys() & parameters.keys()}
    details = {"invocation_params": parameters, "options": options, "metadata": metadata}
    return private(model, "_serialized"), {**details, "batch_size": 1}


def can_stream(model: BaseChatModel) -> bool:
    """Whether `stream` gives, in pieces, the answer that `invoke` would."""
    methods = "_stream", "_astream", "_stream_chat_model_events", "_astream_chat_model_events"
    kind = type(model)
    has_own = any(
        getattr(kind, name, None) is not getattr(BaseChatModel, name, None) for name in methods
    )
    # A stream would go round a subclass's own `invoke`, which is what the caller has called.
    classes = kind.__mro__
    last_to_stream = next(
        i for i, each in enumerate(classes) if {"_stream", "_astream"} & {*vars(each)}
    )
    has_own_invoke = any({"invoke", "ainvoke"} & {*vars(each)} for each in classes[:last_to_stream])
    return has_own and not has_own_invoke and model.disable_streaming is not True


def prompt_of(model: object, value: object) -> list[BaseMessage]:
    """The messages that a chat model makes of its input."""
    return private(model, "_convert_input")(value).to_messages()  # type: ignore[no-any-return]


def completion_prompt_of(model: object, value: object) -> str:
    """The text that a completion model makes of its input."""
    return private(model, "_convert_input")(value).to_string()  # type: ignore[no-any-return]


def written_by_model(tool: "BaseTool", arguments: Mapping[str, object]) -> dict[str, Any]:
    """A tool's arguments without those that the graph injects."""
    return private(tool, "_filter_injected_args")(dict(arguments))  # type: ignore[no-any-return]


def parts_of(nodes: Mapping[str, Any]) -> Iterator[Any]:
    """The object behind each node, in subgraphs too: a runnable, a middleware or a tool."""
    for node in nodes.values():
        bound = getattr(node.bound, "wrapped_node", node.bound)
        if is_graph(bound):
            yield from parts_of(bound.nodes)
        yield from getattr(bound, "tools_by_name", {}).values()
        yield getattr(getattr(bound, "func", None), "__self__", bound)


def is_plain_edge(writer: object) -> bool:
    """Whether a node's writer only names the next node, and runs none of the user's code."""
    return type(writer).__name__ == "ChannelWrite"


def with_tools(node: T, swap: Callable[["BaseTool"], "BaseTool"]) -> T:
    """A copy of a `ToolNode` in which each tool went through `swap`."""
    swapped = copy.copy(node)
    tools = {name: swap(tool) for name, tool in private(node, "_tools_by_name").items()}
    assign(swapped, "_tools_by_name", tools)
    assign(swapped, "func", private(swapped, "_func"))
    assign(swapped, "afunc", private(swapped, "_afunc"))
    return swapped


def response_format_of(node: object) -> object:
    """The `response_format` of the model node of an agent, or `None`."""
    function: Any = getattr(node, "func", None)
    if getattr(function, "__module__", None) != "langchain.agents.factory":
        return None
    from langchain.agents import create_agent

    if function.__name__ != private(_names_in(create_agent), "model_node"):
        return None
    return private(inspect.getclosurevars(function).nonlocals, "initial_response_format")


def schemas_of(response_format: Any) -> dict[str, Any]:
    """By the name of its tool, each schema of an agent's `response_format`."""
    if response_format is None:
        return {}
    from langchain.agents.structured_output import ToolStrategy

    if isinstance(response_format, type):
        response_format = ToolStrategy(response_format)
    elif not isinstance(response_format, ToolStrategy):
        response_format = ToolStrategy(getattr(response_format, "schema", response_format))
    return {spec.name: spec.schema for spec in response_format.schema_specs}
