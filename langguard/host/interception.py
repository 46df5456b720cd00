"""Reach the models, tools, retrievers and graphs that a node calls from its own code.

A node may hold them in a closure, or build them as it runs, and no callback can change what such
a call returns. So their entry points are wrapped, once, in the base classes and in every subclass
that overrides one. The wrappers do nothing outside the run of a protected graph.
"""

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache, wraps
from inspect import iscoroutinefunction, isfunction
from typing import Any, Protocol

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool

from langguard.host import private

Method = Callable[..., Any]


class StandIns(Protocol):
    """Chooses a guarded stand-in for each model, tool, retriever or graph that a node calls."""

    @property
    def only_hides(self) -> bool:
        """True if it only puts placeholders into prompts, and runs no guardrails."""

    def __call__(self, target: object) -> object:
        """The object to call in place of `target`, or `None` if that needs no guard."""

    def offered(self, tools: Sequence[Any]) -> Sequence[Any]:
        """Those of `tools` that a model may be bound to."""

    def check_request(self, body: bytes, caller: str | None = None) -> None:
        """Raise if a provider's SDK may not send this chat request for the node or tool."""


stand_in: ContextVar[StandIns | None] = ContextVar("stand_in", default=None)
exempt: ContextVar[object] = ContextVar("exempt", default=None)
"""The real object that a stand-in is calling, which must not be intercepted again."""

_GRAPH_METHODS = ("stream", "get_state", "get_state_history", "bulk_update_state")
_CHAT_PATHS = ("/completions", "/responses", "/messages")


class AlreadyGuards:
    """Marks a model, tool or retriever of ours. What it calls is intercepted in its place."""


@cache
def install() -> None:
    """Wrap the entry points, once in a process."""
    from langgraph.pregel import Pregel

    # A method that was bound before now keeps its old code, so each class also has a wrapper at
    # a point further in, which that code looks up as it runs.
    _wrap_family(BaseChatModel, _both("invoke", "stream", "generate"), _intercepted)
    _wrap_family(BaseChatModel, ["_chat_model_stream_v3", "_achat_model_stream_v3"], _intercepted)
    _wrap_family(BaseChatModel, ["_should_stream"], _streams_unless_intercepted)
    _wrap_family(BaseChatModel, ["bind_tools"], _binds_offered_tools)
    _wrap_family(BaseLLM, _both("invoke", "stream", "generate"), _intercepted)
    _wrap_family(BaseRetriever, _both("invoke"), _intercepted)
    searches = ["_get_relevant_documents", "_aget_relevant_documents"]
    _wrap_family(BaseRetriever, searches, _searches_through_stand_in)
    _wrap_family(BaseTool, _both("invoke", "run"), _intercepted)
    _wrap_family(BaseTool, ["_to_args_and_kwargs"], _refused_if_intercepted)
    _wrap_family(Pregel, _both("stream"), _intercepted, subclasses=False)
    if decisions := decision_model_class():
        _wrap_family(decisions, _both("invoke"), _intercepted)
        _wrap_family(decisions, ["_classify", "_aclassify"], _refused_if_intercepted)
    for name in filter(importlib.util.find_spec, ("httpx", "httpx2")):
        client = private(importlib.import_module(f"{name}._client"), "BaseClient")
        _wrap_family(client, ["build_request"], _checks_chat_requests, subclasses=False)


@cache
def decision_model_class() -> type | None:
    """Older versions of LangChain have none."""
    if importlib.util.find_spec("langchain_core.decisions") is None:
        return None
    return private(importlib.import_module("langchain_core.decisions"), "BaseDecisionModel")  # type: ignore[no-any-return]


@cache
def adopt_graphs(guarded: Callable[[Any], object]) -> None:
    """From now on, run and read each graph through `guarded(graph)`, unless that is `None`."""
    from langgraph.pregel import Pregel

    def adopting(method: Method, name: str) -> Method:
        def call(self: object, *args: object, **kwargs: object) -> object:
            if (other := guarded(self)) is None:
                return method(self, *args, **kwargs)
            return getattr(other, name)(*args, **kwargs)

        return _like(method, call)

    _wrap_family(Pregel, _both(*_GRAPH_METHODS), adopting, subclasses=False)


def _both(*names: str) -> list[str]:
    """The names, and those of their async forms."""
    return [*names, *(f"a{name}" for name in names)]


def _wrap_family(
    base: type, names: list[str], wrap: Callable[[Method, str], Method], *, subclasses: bool = True
) -> None:
    """Wrap the methods `names` of `base`, and their overrides in present and future subclasses."""

    def wrap_own(cls: type) -> None:
        for name in names:
            method = vars(cls).get(name)
            if isfunction(method) and not issubclass(cls, AlreadyGuards):
                setattr(cls, name, wrap(method, name))

    for name in names:
        private(base, name)
    wrap_own(base)
    if not subclasses:
        return
    for cls in _descendants(base):
        wrap_own(cls)
    earlier = vars(base).get("__init_subclass__")

    def on_subclass(cls: type, /, **options: object) -> None:
        if earlier is None:
            super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]
        else:
            earlier.__func__(cls, **options)
        wrap_own(cls)

    base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment,method-assign]


def _descendants(base: type) -> set[type]:
    children: list[type] = type.__subclasses__(base)
    return {*children, *(each for child in children for each in _descendants(child))}


def _stand_in_for(target: object) -> Any:
    find = stand_in.get()
    if find is None or target is exempt.get() or isinstance(target, AlreadyGuards):
        return None
    return find(target)


def _like(method: Method, call: Method) -> Method:
    """`call`, with the name and signature of `method`, and async if that is."""

    async def acall(self: object, *args: object, **kwargs: object) -> object:
        return await call(self, *args, **kwargs)

    return wraps(method)(acall if iscoroutinefunction(method) else call)


def _intercepted(method: Method, name: str) -> Method:
    def call(self: object, *args: object, **kwargs: object) -> object:
        if (other := _stand_in_for(self)) is None:
            return method(self, *args, **kwargs)
        return getattr(other, name)(*args, **kwargs)

    return _like(method, call)


def _streams_unless_intercepted(method: Method, name: str) -> Method:
    """Tell a model's own `stream` not to stream, so that it calls the intercepted `invoke`."""

    def call(self: object, *args: object, **kwargs: object) -> object:
        return _stand_in_for(self) is None and method(self, *args, **kwargs)

    return _like(method, call)


def _binds_offered_tools(method: Method, name: str) -> Method:
    def call(self: object, *args: object, **kwargs: object) -> object:
        find = stand_in.get()
        if find is not None and args and isinstance(args[0], list | tuple):
            args = find.offered(args[0]), *args[1:]
        return method(self, *args, **kwargs)

    return _like(method, call)


def _searches_through_stand_in(method: Method, name: str) -> Method:
    def call(self: object, query: object, *args: object, **kwargs: object) -> object:
        if (other := _stand_in_for(self)) is None:
            return method(self, query, *args, **kwargs)
        options = {key: value for key, value in kwargs.items() if key != "run_manager"}
        return (other.ainvoke if name.startswith("_a") else other.invoke)(query, **options)

    return _like(method, call)


def _refused_if_intercepted(method: Method, name: str) -> Method:
    def call(self: object, *args: object, **kwargs: object) -> object:
        if _stand_in_for(self) is not None:
            raise TypeError(
                f"a method of this {type(self).__name__} was bound before langguard.protect was "
                "imported, and would run unguarded: call its invoke, or import protect first"
            )
        return method(self, *args, **kwargs)

    return _like(method, call)


def _checks_chat_requests(method: Method, name: str) -> Method:
    """The OpenAI and Anthropic SDKs build each request here, outside their loop of retries."""

    def call(self: object, *args: object, **kwargs: object) -> object:
        request = method(self, *args, **kwargs)
        if (find := stand_in.get()) is not None and "x-stainless-lang" in request.headers:
            is_json = "json" in request.headers.get("content-type", "")
            if is_json and request.url.path.endswith(_CHAT_PATHS):
                find.check_request(request.read())
        return request

    return _like(method, call)
