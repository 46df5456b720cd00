"""The guardrails that a policy can name: the built-in ones, and those of other packages."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from importlib.metadata import entry_points

from pydantic import BaseModel

from langguard import guardrails
from langguard.core.guardrail import snake_case
from langguard.core.redaction.redactor import Redactor
from langguard.policy.document import Place
from langguard.policy.options import optional, options_model, parameters

GROUP = "langguard.guardrails"


def builtins() -> dict[str, Callable[[], type]]:
    """A loader for each file of `langguard.guardrails`, so that only those named are imported."""
    names = sorted(module.name for module in pkgutil.iter_modules(guardrails.__path__))
    return {name: partial(_builtin, name) for name in names if not name.startswith("_")}


def _builtin(name: str) -> type:
    members: dict[str, type] = vars(import_module(f"{guardrails.__name__}.{name}"))
    return next(
        each for key, each in members.items() if key[0].isupper() and snake_case(key) == name
    )


def find(name: str, own: Mapping[str, object], place: Place) -> object:
    """The class or function called `name`. An installed package cannot replace a built-in."""
    if name in own:
        return own[name]
    if name in (known := builtins()):
        return known[name]()
    installed = entry_points(group=GROUP)
    offers = {each.value: each for each in installed.select(name=name)}
    if not offers:
        raise place.unknown("guardrail", name, {*own, *known, *installed.names})
    if len(offers) > 1:
        raise place.error(f"several packages offer {name!r}: {', '.join(sorted(offers))}")
    (offer,) = offers.values()
    try:
        return offer.load()
    except Exception as error:
        raise place.error(f"{offer.value} could not be loaded: {error}") from error


@cache
def guardrail_model(cls: type, *, lenient: bool = False) -> type[BaseModel]:
    """The options of a guardrail. A model or a vault is an object, so a file only names it."""
    named = {}
    if "model" in parameters(cls):
        about = 'A model such as "openai:gpt-4o-mini", or true for the policy\'s own.'
        named["model"] = optional(str | bool, about)
    if "vault" in parameters(cls) and issubclass(cls, Redactor) and not cls.restores:
        named["vault"] = optional(
            bool, "Keep the hidden values, so that `restore` can return them."
        )
    return options_model(cls, lenient=lenient, **named)
