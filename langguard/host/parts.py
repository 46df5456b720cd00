"""Look inside the host's models, tools and compiled graphs."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langguard.host import private
from langguard.host.tasks import is_graph

STRUCTURED = "ls_structured_output_format"
"""The keyword that `with_structured_output` binds."""


def picks_model(runnable: object) -> bool:
    """Whether this is what `init_chat_model` gives, to build the model from each call's config."""
    return type(runnable).__name__ == "_ConfigurableModel"


def model_details(model: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What a chat model would tell `on_chat_model_start` of a call: itself, and the keywords."""
    kwargs = {key: value for key, value in kwargs.items() if key != STRUCTURED}
    parameters = private(model, "_get_invocation_params")(**kwargs)
    metadata = {**private(model, "_get_ls_params")(**kwargs), **(model.metadata or {})}
    options = {key: parameters[key] for key in kwargs.keys() & parameters.keys()}
    details = {"invocation_params": parameters, "options": options, "metadata": metadata}
    return private(model, "_serialized"), {**details, "name": model.get_name(), "batch_size": 1}


def prompt_of(model: Any, value: Any) -> list[Any]:
    """The messages that a chat model makes of its input."""
    return private(model, "_convert_input")(value).to_messages()  # type: ignore[no-any-return]


def written_by_model(tool: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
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


def with_tools(node: Any, swap: Callable[[Any], Any]) -> Any:
    """A copy of a `ToolNode` in which each tool went through `swap`."""
    swapped = copy.copy(node)
    swapped._tools_by_name = {n: swap(tool) for n, tool in private(node, "_tools_by_name").items()}
    swapped.func, swapped.afunc = private(swapped, "_func"), private(swapped, "_afunc")
    return swapped


def response_format_of(node: Any) -> Any:
    """The `response_format` of the model node of an agent, or `None`."""
    function = getattr(node, "func", None)
    if getattr(function, "__qualname__", "").endswith("create_agent.<locals>.model_node"):
        assert function is not None
        return private(inspect.getclosurevars(function).nonlocals, "initial_response_format")
    return None


def schemas_of(response_format: Any) -> dict[str, Any]:
    """By the name of its tool, each schema of an agent's `response_format`."""
    if response_format is None:
        return {}
    from langchain.agents.structured_output import ToolStrategy

    if not isinstance(response_format, ToolStrategy):
        response_format = ToolStrategy(
            getattr(response_format, "schema", response_format)
            if not isinstance(response_format, type)
            else response_format
        )
    return {spec.name: spec.schema for spec in response_format.schema_specs}
