"""Where a text waits for its reviewer: outside the conversation's checkpoints, sealed."""

import base64
import hashlib
import json
import uuid
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, ChannelVersions, empty_checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import BaseStore, GetOp, PutOp

from langguard.core.edges.saver import unsealed
from langguard.core.redaction.store import cipher, expiry, store_batch
from langguard.core.support.steps import Call, Steps

FORMAT = 3
_NAMESPACE = ("langguard", "review")
_STATE_KEY = "state key "
_MONTH = 30 * 24 * 3600


class SealedItem:
    """One item, in the graph's store or else in a checkpointer thread of its own.

    It is filed under a hash of its ticket and encrypted with the ticket, so that browsing the
    storage shows nothing to someone who was not given the interrupt.

    Args:
        owner: The server's signed-in user. Per-user authorisation lets a client read only the
            namespaces that begin with that user's identity, so a copy is kept there.
    """

    def __init__(
        self,
        ticket: str,
        saver: BaseCheckpointSaver[Any],
        store: BaseStore | None,
        owner: str | None = None,
    ) -> None:
        self._namespaces = _namespaces(owner)
        self._ticket = ticket
        self._saver = unsealed(saver)
        self._store = store
        self._key = _key(ticket)
        self._thread: RunnableConfig = {
            "configurable": {"thread_id": self._key, "checkpoint_ns": ""}
        }

    def put(self, item: Mapping[str, object]) -> Steps[None]:
        kind, data = self._saver.serde.dumps_typed(item)
        packed = json.dumps([kind, base64.b64encode(data).decode()]).encode()
        value = {"format": FORMAT, "sealed": cipher(self._ticket).encrypt(packed).decode()}
        if self._store is not None:
            options = expiry(self._store, _MONTH)
            puts = [PutOp(each, self._key, value, False, **options) for each in self._namespaces]
            yield from store_batch(self._store, puts)
            return
        checkpoint = empty_checkpoint()
        version: str | int | float = self._saver.get_next_version(None, None)
        versions: ChannelVersions = dict.fromkeys(value, version)
        checkpoint["channel_values"], checkpoint["channel_versions"] = value, versions
        metadata = {"source": "update", "step": -1, "parents": {}}
        yield Call.method(self._saver, "put", self._thread, checkpoint, metadata, versions)

    def get(self) -> Steps[dict[str, Any] | None]:
        if self._store is not None:
            (found,) = yield from store_batch(self._store, [GetOp(_NAMESPACE, self._key)])
            value = found and found.value
        else:
            found = yield Call.method(self._saver, "get_tuple", self._thread)
            value = found and found.checkpoint["channel_values"]
        return _unseal(value, self._ticket, self._saver.serde) if value else None

    def clear(self) -> Steps[None]:
        if self._store is not None:
            deletes = [PutOp(each, self._key, None) for each in self._namespaces]
            yield from store_batch(self._store, deletes)
        else:
            yield Call.method(self._saver, "delete_thread", self._key)


def fetch(client: Any, ticket: str, owner: str | None) -> Steps[dict[str, Any] | None]:
    """What a LangGraph server has stored, through a sync or async `langgraph_sdk` client."""
    from langgraph_sdk.errors import NotFoundError, PermissionDeniedError

    namespaces = _namespaces(owner)
    denials = []
    for namespace in namespaces:
        try:
            found = yield Call.function(client.store.get_item, namespace, _key(ticket))
        except NotFoundError:
            continue
        except PermissionDeniedError as denial:
            denials.append(denial)
            continue
        if found:
            return _unseal(found["value"], ticket, JsonPlusSerializer())
    if len(denials) == len(namespaces):
        raise denials[0]
    return None


def _namespaces(owner: str | None) -> list[tuple[str, ...]]:
    return [_NAMESPACE, (owner, *_NAMESPACE)] if owner else [_NAMESPACE]


def _key(ticket: str) -> str:
    return str(uuid.UUID(hashlib.sha256(f"shelf {ticket}".encode()).hexdigest()[:32]))


def _unseal(value: dict[str, Any], ticket: str, serde: SerializerProtocol) -> dict[str, Any]:
    if value["format"] > FORMAT:
        raise ValueError("this review was written by a newer langguard: upgrade to resume it")
    kind, data = json.loads(cipher(ticket).decrypt(value["sealed"]))
    item: dict[str, Any] = serde.loads_typed((kind, base64.b64decode(data)))
    if value["format"] == 1 and "messages" in item:
        return _question_of_format_1(item)
    return _draft_of_format_1(item) if value["format"] == 1 and "message" in item else item


def _question_of_format_1(item: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored the whole conversation, with a message for each key of the state."""
    messages = [each for each in item["messages"] if not each.id.startswith(_STATE_KEY)]
    keys = {m.id.removeprefix(_STATE_KEY): m.text for m in item["messages"][len(messages) :]}
    doubted = [*(each.id for each in messages if each.type == "human"), *keys][-1]
    return {**item, "update": {**keys, "messages": messages}, "doubted": doubted, "new": [doubted]}


def _draft_of_format_1(item: dict[str, Any]) -> dict[str, Any]:
    """In format 1, a graph's draft and an agent's each had a layout of their own."""
    if "update" in item:
        messages = [*item["update"]["messages"], item["message"]]
        rest = {**item["update"], "messages": [None] * len(messages)}
        places = [(("messages", index), None) for index in range(len(messages))]
        return {**item, "draft": [messages, rest, places, None]}
    messages = item["result"]
    call = item["call"]
    if call:  # the message had the call's arguments as its last block of text
        calls = [{**call, "args": json.loads(item["text"])}, *messages[0].tool_calls]
        changes = {"content": messages[0].content[:-1] or "", "tool_calls": calls}
        messages = [messages[0].model_copy(update=changes), *messages[1:]]
        call = calls[0]
    return {**item, "draft": [messages, None, [], call]}
