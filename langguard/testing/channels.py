"""Collect all the text that a channel shows, however it is nested or split."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from pydantic import BaseModel

Key = tuple[str, ...]

# Fields that tell interleaved streams apart, so that each is concatenated on its own.
_STREAM_IDS = ("event", "run_id", "path", "method", "id", "index")


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(value)
    if isinstance(value, BaseException):
        chain = {"cause": value.__cause__, "context": value.__context__}
        return {"str": str(value), "args": value.args, **chain, **vars(value)}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if hasattr(value, "ops"):  # an astream_log patch
        return {"ops": value.ops}
    return None


def _strings(
    value: Any, path: Key = (), stream: Key = (), parents: tuple[int, ...] = ()
) -> Iterator[tuple[Key, Key, str]]:
    """Yield `(field path, stream identity, text)` for all text reachable from `value`."""
    if value is None or isinstance(value, bool | float) or id(value) in parents:
        return
    parents = (*parents, id(value))
    if isinstance(value, str):
        yield path, stream, value
    elif isinstance(value, int):  # spaced, so that counters do not run together
        yield (*path, "<number>"), stream, f"{value} "
    elif isinstance(value, bytes):
        yield path, stream, value.decode(errors="ignore")
    elif (fields := _fields(value)) is not None:
        stream = (*stream, *(str(fields[k]) for k in _STREAM_IDS if k in fields))
        for name, item in fields.items():
            yield (*path, "<key>"), stream, str(name)
            yield from _strings(item, (*path, str(name)), stream, parents)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _strings(item, path, stream, parents)
    else:
        yield path, stream, repr(value)


class Sink:
    """Collects one channel's text as it arrives, before anything can mutate it."""

    def __init__(self) -> None:
        self._text: defaultdict[tuple[Key, Key], list[str]] = defaultdict(list)

    def add(self, item: Any) -> None:
        for path, stream, text in _strings(item):
            self._text[path, ()].append(text)
            if stream:
                self._text[path, stream].append(text)

    def extend(self, items: Iterable[Any]) -> None:
        for item in items:
            self.add(item)

    def find(self, secret: str, fragment: int | None = None) -> list[str]:
        """Return the paths whose concatenated text holds `fragment` characters of `secret`."""
        size = min(fragment or len(secret), len(secret))
        needles = [secret[i : i + size] for i in range(len(secret) - size + 1)]
        joined = ((path, "".join(parts)) for (path, _), parts in self._text.items())
        return sorted({".".join(p) for p, text in joined if any(n in text for n in needles)})


class Recorder(BaseCallbackHandler):
    """Sends token callbacks to one sink and all other payloads to another."""

    run_inline = True

    def __init__(self, tokens: Sink, other: Sink) -> None:
        self.tokens, self.other = tokens, other

    def on_llm_new_token(self, token: Any, **kwargs: Any) -> None:
        self.tokens.add({"run_id": kwargs["run_id"], "token": token, "chunk": kwargs.get("chunk")})

    def _start(self, serialized: Any, payload: Any, **kwargs: Any) -> None:
        self.other.add({"start": payload})

    def _end(self, payload: Any, **kwargs: Any) -> None:
        self.other.add({"end": payload, "response": kwargs.get("response")})

    def on_custom_event(self, name: str, data: Any, **kwargs: Any) -> None:
        self.other.add({"custom": data})

    on_chat_model_start = on_chain_start = on_tool_start = on_retriever_start = _start  # type: ignore[assignment]
    on_llm_end = on_chain_end = on_tool_end = on_retriever_end = _end  # type: ignore[assignment]
    on_llm_error = on_chain_error = on_tool_error = on_retriever_error = _end  # type: ignore[assignment]
