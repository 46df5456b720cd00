"""A guarded graph inside a tool streams, checkpoints and is traced as it would be unguarded."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel

from langguard.core.run.hidden_call import HiddenCall
from langguard.core.support import steps
from langguard.core.support.steps import Call, Flow
from langguard.host import interception


class VisibleGraph:
    """Runs a graph outside the hidden call of its tool.

    Args:
        guarded: The graph's guarded stand-in, or `None` if the graph is protected itself.
    """

    def __init__(self, graph: object, guarded: object, hidden: HiddenCall) -> None:
        self._graph = graph
        self._guarded = guarded
        self._hidden = hidden

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[object]:
        return steps.stream(self._flow(*args, **kwargs))

    def astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[object]:
        return steps.astream(self._flow(*args, **kwargs))

    def _flow(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Flow[None]:
        config = config and self._hidden.visible_config(config)
        context = self._hidden.visible_context()
        if self._guarded is not None:
            call = Call.method(self._guarded, "stream", input, config, **kwargs)
        else:  # its own entry has run, and has called the base class
            context.run(interception.exempt.set, self._graph)
            call = Call.method(Pregel, "stream", self._graph, input, config, **kwargs)
        return steps.each_item(call.within(context), lambda chunk: (chunk,))
