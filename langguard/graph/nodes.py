"""The base of the guard nodes, and the one that checks input."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core.steps import Steps, adrive, drive
from langguard.graph.question import require_question, screen
from langguard.graph.turn import Turn
from langguard.runnables.input_guard import InputGuard


class Node(Runnable[Any, Any]):
    """A node written once for sync and async."""

    begins = False
    """Whether a new question, seen here, starts a new turn."""

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        raise NotImplementedError

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return drive(self._watched(input, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await adrive(self._watched(input, config))

    def require(self, guard: object, kind: type) -> None:
        if not isinstance(guard, kind):
            node, given = type(self).__name__, type(guard).__name__
            raise TypeError(f"{node} takes an {kind.__name__}, not {given}")

    def _watched(self, state: Any, config: RunnableConfig | None) -> Steps[Any]:
        turn = Turn(state, ensure_config(config), begins=self.begins)
        return turn.run.watch(self.steps(state, turn))


class InputGuardNode(Node):
    """Checks the newest messages. A blocked one leaves the conversation, and a refusal enters."""

    begins = True

    def __init__(self, guard: InputGuard) -> None:
        self.require(guard, InputGuard)
        self.guard = guard

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        require_question(turn, self.guard)
        return screen(turn, self.guard)
