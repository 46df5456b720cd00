"""Reach the models, tools, retrievers and graphs that a node calls from its own code.

A node may hold them in a closure, or build them as it runs, and no callback can change what such
a call returns. So `protect` wraps their base classes' entry points, once. The wrappers do nothing
outside the run of a protected graph.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from inspect import iscoroutinefunction
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool

from langguard.host import private

stand_in: ContextVar[Callable[[Any], Any] | None] = ContextVar("stand_in", default=None)
"""Gives the object to call in place of the one that was called, or `None`."""
exempt: ContextVar[Any] = ContextVar("exempt", default=None)
"""The object that a stand-in is calling."""


@cache
def install() -> None:
    from langgraph.pregel import Pregel

    entry_points: dict[type, tuple[str, ...]] = {
        BaseChatModel: ("invoke", "stream"),
        BaseRetriever: ("invoke",),
        BaseTool: ("run",),
        Pregel: ("stream",),
    }
    for cls, names in entry_points.items():
        for name in (*names, *(f"a{name}" for name in names)):
            setattr(cls, name, _intercepted(private(cls, name), name))


def _intercepted(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        find = stand_in.get()
        if find is None or self is exempt.get() or (other := find(self)) is None:
            return method(self, *args, **kwargs)
        return getattr(other, name)(*args, **kwargs)

    async def acall(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await call(self, *args, **kwargs)

    return wraps(method)(acall if iscoroutinefunction(method) else call)
