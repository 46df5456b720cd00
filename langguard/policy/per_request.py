"""Choose the policy of each request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from typing import TypeAlias

from langchain_core.runnables import RunnableConfig

from langguard.core.run.context import RunContext
from langguard.core.support.cache import LruCache
from langguard.policy.loader import load_policy
from langguard.policy.policy import Policy

PolicyOrPath: TypeAlias = Policy | str | PathLike[str]
PolicyLike: TypeAlias = PolicyOrPath | Callable[[RunnableConfig], PolicyOrPath] | None

_MAX_POLICIES = 10_000


@dataclass
class _Picked:
    """The choices made for one request, so that all its steps use the same policy."""

    policies: dict["Policies", Policy] = field(default_factory=dict)


class Policies:
    """The policy of each request: a fixed one, or the one that a function of its config picks.

    Args:
        given: A policy, the path of one, a function that gives either, or `None` for the default.
        adapt: Changes each policy once, before its first use.
    """

    def __init__(self, given: PolicyLike, adapt: Callable[[Policy], Policy] = lambda p: p) -> None:
        self._adapt = adapt
        self._adapted: LruCache[Policy] = LruCache(_MAX_POLICIES)
        self._pick: Callable[[RunnableConfig], PolicyOrPath] | None = None
        self.fixed: Policy | None = None
        if callable(given):
            self._pick = given
        else:
            self.fixed = adapt(Policy() if given is None else _read(given))

    def __call__(self, config: RunnableConfig) -> Policy:
        if self._pick is None:
            assert self.fixed is not None
            return self.fixed
        picked = RunContext.of(config).part(_Picked).policies
        if self not in picked:
            given = self._pick(config)
            key = given if isinstance(given, Policy) else str(given)
            picked[self] = self._adapted.ensure(key, lambda: self._adapt(_read(given)))
        return picked[self]


def _read(given: PolicyOrPath) -> Policy:
    if isinstance(given, Policy):
        return given
    if isinstance(given, str | PathLike):
        return load_policy(given)
    raise TypeError(
        "a policy is a Policy, the path of a YAML file, or a function of the run's config that "
        f"gives one of those, not {type(given).__name__}"
    )
