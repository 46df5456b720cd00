"""The one call."""

from collections.abc import Collection
from typing import Any, TypeVar

from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from langguard.core.answer_rules import AnswerRules
from langguard.core.chain import Chain
from langguard.core.models import chat_model_in
from langguard.host.tasks import is_graph
from langguard.policy.policy import Policies, Policy, PolicyLike
from langguard.protection.graph import protect_graph
from langguard.protection.model import ProtectedModel
from langguard.protection.picked import PickedRetriever, PickedRunnable, PickedTool
from langguard.runnables import wrapping

T = TypeVar("T", bound=Runnable[Any, Any])


def protect(
    target: T,
    policy: PolicyLike = None,
    reveal: Collection[Any] = (),
    *,
    keep: Collection[str] = (),
) -> T:
    """Guard a chat model, a graph, an agent, an `@entrypoint`, a tool, a retriever or a chain.

    The result is the same kind of thing as `target`, which is left as it is.

    Args:
        target: What to guard.
        policy: A `Policy`, the path of a YAML file, or a function of the run's config that gives
            one of those. By default, `Policy()`.
        reveal: The tools that get the real values behind placeholders. Names may hold `*`.
        keep: For a graph, state keys whose input is left as it is, such as a user's id.
    """
    if not isinstance(target, Runnable):
        hint = ": call .compile() first" if hasattr(target, "compile") else ""
        raise TypeError(
            f"protect takes a Runnable, such as a model, not {type(target).__name__}{hint}"
        )
    if keep and not is_graph(target):
        raise TypeError("keep names keys of a graph's state, and this is not a graph")
    if policy is None and not reveal and isinstance(target, BaseTool | BaseRetriever):
        policy = Policy.irreversible()
    policies = Policies(policy, lambda given: given.revealing(reveal))
    guarded: Any
    if is_graph(target):
        guarded = protect_graph(target, policies, keep)
    elif isinstance(target, BaseTool):
        guarded = PickedTool.of(target, policies)
    elif isinstance(target, BaseRetriever):
        guarded = PickedRetriever(inner=target, policies=policies, name=target.get_name())
    elif chat_model_in(target):
        guarded = wrapping.wrap(
            target, AnswerRules(Chain([])), kind=ProtectedModel, policies=policies
        )
    else:
        guarded = PickedRunnable(target, policies)
    return guarded  # type: ignore[no-any-return]
