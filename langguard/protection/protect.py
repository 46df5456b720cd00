"""`protect`, which picks the right guard for each kind of runnable."""

from collections.abc import Collection
from typing import Any, TypeVar

from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.pregel.protocol import PregelProtocol

from langguard.core.answers.answer_rules import AnswerRules
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.edges.disclosure import CallTest, DisclosureOptions
from langguard.core.guardrail import Tools
from langguard.core.support.models import chat_model_in, parts_in
from langguard.host.parts import picks_model
from langguard.host.tasks import is_graph
from langguard.policy.per_request import Policies, PolicyLike
from langguard.policy.policy import Policy
from langguard.protection.graph import intercept, protect_graph
from langguard.protection.model import ProtectedModel
from langguard.protection.picked import (
    PickedRemoteGraph,
    PickedRetriever,
    PickedRunnable,
    PickedTool,
)
from langguard.runnables import wrapping

T = TypeVar("T", bound=Runnable[Any, Any])

# As early as can be, since a method that is bound before this keeps its unguarded code.
intercept()


def protect(
    target: T,
    policy: PolicyLike = None,
    reveal: Tools | None = None,
    *,
    conceal: Tools = (),
    private: Tools = (),
    trusted: Tools | CallTest = (),
    keep: Collection[str] = (),
) -> T:
    """Guard a chat model, a graph, an agent, an `@entrypoint`, a tool, a retriever or a chain.

    Nodes, tools and stores keep real values, and models and tracers get placeholders. The result
    is the same kind of thing as `target`, which is left as it is.

    Args:
        target: What to guard.
        policy: A `Policy`, the path of a YAML file, or a function of the run's config that gives
            one of those. By default, `Policy()`.
        reveal: The only tools that get real values. By default all do. Names may hold `*`.
        conceal: Tools that are denied real values, and nodes that get placeholders instead.
        private: Tools whose results hold values that the user is not to see.
        trusted: Tools whose results are not checked for planted orders, or a function of the call.
        keep: For a graph, state keys whose input is neither checked nor changed.

    Raises:
        TypeError: If `target` is not a Runnable or is already protected.

    Example:
        >>> from langguard.testing import ScriptedModel
        >>> model = ScriptedModel("I will write to <EMAIL_ADDRESS_1>.")
        >>> protect(model).invoke("I am kim@example.com").text
        'I will write to kim@example.com.'
        >>> model.requests[0].text
        'I am <EMAIL_ADDRESS_1>'
    """
    if not isinstance(target, Runnable):
        hint = ": call .compile() first" if hasattr(target, "compile") else ""
        raise TypeError(
            f"protect takes a Runnable, such as a model, not {type(target).__name__}{hint}"
        )
    if keep and not is_graph(target):
        raise TypeError("keep names keys of a graph's state, and this is not a graph")
    options = DisclosureOptions(reveal=reveal, conceal=conceal, private=private, trusted=trusted)
    if policy is None and not reveal and isinstance(target, BaseTool | BaseRetriever):
        policy = Policy.irreversible()
    # If no model can be found in it, an unguarded one may be called, so placeholders go in first.
    adapt = Policy.at_edges if _shows_its_models(target) else Policy.revealing
    policies = Policies(policy, lambda given: adapt(given, **options))
    guarded: Any
    if is_graph(target):
        guarded = protect_graph(target, policies, keep)
    elif isinstance(target, BaseTool):
        guarded = PickedTool.of(target, policies)
    elif isinstance(target, BaseRetriever):
        guarded = PickedRetriever(inner=target, policies=policies, name=target.get_name())
    elif chat_model_in(target):
        guarded = wrapping.wrap(
            target, AnswerRules(GuardrailList([])), kind=ProtectedModel, policies=policies
        )
    elif isinstance(target, PregelProtocol):
        guarded = PickedRemoteGraph(target, policies)
    else:
        guarded = PickedRunnable(target, policies)
    return guarded  # type: ignore[no-any-return]


def _shows_its_models(runnable: object) -> bool:
    """Whether it is or holds a graph or a chat model, whose model calls can be guarded."""
    if is_graph(runnable) or chat_model_in(runnable) or picks_model(runnable):
        return True
    return any(map(_shows_its_models, parts_in(runnable)))
