"""How `… | output_guard` gets to see the model.

A sequence's last step cannot see the steps before it. But Python tries the right operand's
`__ror__` first when its type subclasses the left's, so a subclass of `RunnableSequence` is handed
every sequence that is piped into it. Anything else that takes it for a sequence reads its steps,
and is refused there: such a guard could neither hide the model's tokens nor ask again.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

from langchain_core.runnables import RunnableSequence
from langchain_core.runnables.base import coerce_to_runnable
from pydantic import ConfigDict

from langguard.core.support.models import wrapped_by
from langguard.runnables.base import Step

MISWIRED = (
    "placed here, an output guard can neither hide the model's tokens nor retry. "
    "Use output_guard.wrap(llm), or pipe into the guard itself: input_guard | llm | output_guard."
)


class PipeTarget(RunnableSequence[Any, Any]):
    """The right side of a `|`, which is handed the steps on its left."""

    model_config = ConfigDict(extra="allow")

    def __init__(self, **attributes: Any) -> None:
        # Skip `RunnableSequence.__init__`, which demands two steps.
        self.__setstate__(type(self).model_construct(**attributes).__getstate__())

    def attach(self, steps: Sequence[Step]) -> Step:
        """The runnable for `steps | self`."""
        raise NotImplementedError

    def __ror__(self, other: Any) -> Any:
        left = coerce_to_runnable(other)
        return self.attach(left.steps if isinstance(left, RunnableSequence) else [left])

    def __or__(self, other: Any) -> Any:
        return _Tail(head=self, tail=other)  # type: ignore[call-arg]

    @property
    def steps(self) -> NoReturn:
        raise TypeError(MISWIRED)

    def __getattr__(self, name: str) -> object:
        if name in ("first", "last"):
            raise TypeError(MISWIRED)
        return super().__getattr__(name)  # type: ignore[misc]

    @classmethod
    def is_lc_serializable(cls) -> bool:
        return False

    __eq__ = object.__eq__
    __hash__ = object.__hash__
    __str__ = object.__str__


class _Tail(PipeTarget):
    """`output_guard | parser`, still waiting for its model."""

    head: PipeTarget
    tail: Any

    def attach(self, steps: Sequence[Step]) -> Step:
        piped: Step = self.head.attach(steps) | self.tail
        return piped

    def __repr__(self) -> str:
        return f"{self.head!r} | {self.tail!r}"


def holds_output_guard(step: Step) -> bool:
    """Whether a guard stands behind `with_config` or the like, where no model can reach it."""
    return isinstance(step, PipeTarget) or any(map(holds_output_guard, wrapped_by(step)))
