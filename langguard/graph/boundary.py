"""Where a graph that keeps real values meets its checkpointer, its tracers and its caller."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from langguard.core.edges.parts import is_credential
from langguard.core.edges.readers import Edges
from langguard.core.edges.saver import SealingSaver, is_durable
from langguard.core.request import CONTEXT_KEY, Request, configured
from langguard.core.run.context import RunContext
from langguard.core.support import shapes
from langguard.core.support.messages import is_result
from langguard.core.support.steps import Steps
from langguard.core.verdict import Failure, Verdict
from langguard.host.tasks import checkpointer_of, with_checkpointer

Graph = TypeVar("Graph")
T = TypeVar("T")

_VALUES_IN_MEMORY = (
    "this graph's checkpoints would keep placeholders whose values are only in this process's "
    "memory, and a restart would lose them for good. Keep the values in a store, with "
    "Vault(store, key=...), or use protect(graph) with no vault, which stores contact details as "
    "they are"
)


def with_sealed_checkpoints(
    graph: Graph, config: RunnableConfig, edges: Edges, kept: Collection[str] = ()
) -> tuple[Graph, dict[str, object]]:
    """A copy of `graph` whose checkpoints hide values, and keys to add to its `configurable`."""
    saver = checkpointer_of(graph, config)
    if not isinstance(saver, BaseCheckpointSaver) or isinstance(saver, SealingSaver):
        return graph, {}
    return with_checkpointer(graph, config, SealingSaver(saver, edges, kept))


def require_lasting_values(run_context: RunContext, saver: object) -> None:
    """Refuse a set-up in which the checkpoints would outlast the values that they need."""
    if not isinstance(saver, BaseCheckpointSaver) or not is_durable(saver):
        return
    vaults = [each.vault for each in run_context.redactors if each.mode == "enforce"]
    if run_context.edges:
        vaults.append(run_context.edges.vault)
    if any(each and each.store is None and not each.is_default for each in vaults):
        raise ValueError(_VALUES_IN_MEMORY)
    for vault, known in run_context.vaults.placeholders.items():
        kinds = (tag[1:].rpartition("_")[0] for tag in known.values)
        if vault.store is None and not all(map(is_credential, kinds)):
            raise ValueError(_VALUES_IN_MEMORY)


def open_vault(edges: Edges, thread_id: str) -> Steps[Verdict | None]:
    """Read the thread's values. Gives the verdict on the turn if they cannot be had."""
    sealer = edges.sealer(thread_id)
    try:
        yield from sealer.open()
    except Exception as error:
        sealer.has_failed = True
        why = f"the guardrail is broken: it raised {type(error).__name__}"
        return Verdict("block", "", failures=(Failure("vault", why, "error", cause=error),))
    return None


def learn_conversation(messages: Sequence[BaseMessage], request: Request) -> Steps[None]:
    """Note who gave each value in earlier messages, which decides who may see it now."""
    results = [each for each in messages if is_result(each)]
    done = set()
    for section, chosen in ("input", list(messages)), ("tool_results", results):
        if not chosen:
            continue
        for chain in list(request.run_context.chains):
            if not (chain.keeping and chain.keeping.section == section):
                continue
            for hider in [each for each in chain.hiders if each not in done]:
                done.add(hider)
                with suppress(Exception):  # the check of the prompt meets it too, and reports it
                    yield from chain.redact(hider, chosen, request)


def with_values_back(given: T, stored: Mapping[str, object], edges: Edges) -> T | dict[str, object]:
    """A client may send back what it was shown, whose placeholders must not replace the values."""
    if not isinstance(given, Mapping):
        return given
    result = dict(given)
    for key, value in given.items():
        if key in stored and _is_masked_copy(value, stored[key], edges):
            result[key] = stored[key]
    earlier = {each.id: each for each in shapes.messages_in(stored.get("messages") or [])}
    messages = list(shapes.messages_in(result.get("messages") or [], texts_too=True))
    for index, sent in enumerate(messages):
        own = earlier.get(sent.id or "")
        if own and own is not sent and _is_masked_copy(sent, own, edges):
            messages[index] = own
            result["messages"] = messages
    return result


def _is_masked_copy(given: object, stored: object, edges: Edges) -> bool:
    if (shown := edges.for_caller(stored)) is stored:
        return False
    if isinstance(given, BaseMessage):
        fields = "content", "tool_calls"
        return all(getattr(given, each, None) == getattr(shown, each, None) for each in fields)
    return bool(given == shown)


def as_streamed(chunk: object, mask: Callable[[object], object] | None) -> object:
    """`chunk` without the run context. `mask` is applied to any copy of a checkpoint in it."""
    if type(chunk) is tuple:
        return (*chunk[:-1], as_streamed(chunk[-1], mask)) if chunk else chunk
    if type(chunk) is not dict:
        return chunk
    if "parent_config" in chunk:
        chunk = chunk | {
            key: _without_run_context(chunk.get(key)) for key in ("config", "parent_config")
        }
        return mask(chunk) if mask else chunk
    key = "payload" if "payload" in chunk else "data"  # of a debug event, or a part in version 2
    if key in chunk and "type" in chunk:
        return chunk | {key: as_streamed(chunk[key], mask)}
    return chunk


def _without_run_context(config: RunnableConfig | None) -> RunnableConfig | None:
    if not isinstance(config, dict) or CONTEXT_KEY not in config.get("configurable", ()):
        return config
    plain = configured(config, {})
    del plain["configurable"][CONTEXT_KEY]
    return plain
