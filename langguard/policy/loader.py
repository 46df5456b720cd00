"""Build the guards that a policy file declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from langguard.core.edges.disclosure import DisclosureOptions
from langguard.core.guardrail import Function
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Vault
from langguard.core.request import STAGES
from langguard.core.run.context import Audit
from langguard.policy import catalog
from langguard.policy.document import Place, read
from langguard.policy.options import construct, main_option, options_model, parameters, validate
from langguard.policy.policy import GUARDS, Policy
from langguard.policy.sections import SECTIONS, section_model, top_model


def load_policy(
    path: str | PathLike[str],
    *,
    model: Any = None,
    factory: Callable[..., Any] | None = None,
    guardrails: Mapping[str, Any] | None = None,
    audit: Audit | list[Audit] | None = None,
    vault: Vault | None = None,
) -> Policy:
    """Read a YAML policy.

    Args:
        path: The file. Paths inside it are relative to it.
        model: A chat model or a model string, for guardrails that need one. It replaces the
            file's top-level `model`.
        factory: Builds each guardrail class, as `factory(cls, **options)`.
        guardrails: Your own classes or functions, under the names that the file uses.
        audit: Replaces the file's `audit`. `[]` writes no file.
        vault: Replaces the file's `vault`, for one that is kept in a store.

    Raises:
        PolicyError: For a mistake in the file.
    """
    data, top = read(Path(path))
    if not isinstance(data, dict) or not data:
        raise top.error("should be a mapping, with sections such as `input:` and `output:`")
    settings = validate(top_model(), data, top)
    return _Loader(settings, top, model, factory, guardrails or {}, audit, vault).policy()


@dataclass
class _Loader:
    settings: dict[str, Any]
    top: Place
    model: Any
    factory: Callable[..., Any] | None
    own: Mapping[str, Any]
    audit: Audit | list[Audit] | None
    vault: Vault | None

    def policy(self) -> Policy:
        if "vault" in self.settings and self.vault is None:
            self.vault = self._built(Vault, self.settings["vault"], self.top / "vault")
        if "audit" in self.settings and self.audit is None:
            from langguard.audit import JsonlAudit

            self.audit = self._built(JsonlAudit, self.settings["audit"], self.top / "audit")
        sections = {name: self._section(name) for name in SECTIONS}
        guards = {name: guard for name, (guard, _) in sections.items() if guard is not None}
        options = {name: options for name, (_, options) in sections.items()}
        shared = ("fallback", *DisclosureOptions.__annotations__)
        given = {name: self.settings[name] for name in shared if name in self.settings}
        policy = Policy(**guards, **given, vault=self.vault, options=options)
        policy.declared = tuple(name for name in SECTIONS if name in self.settings)
        self._check_restore(policy)
        return policy

    def _built(self, cls: type, given: Any, place: Place) -> Any:
        return construct(cls, validate(options_model(cls), _spelled(cls, given), place), place)

    def _section(self, name: str) -> tuple[Any, dict[str, Any]]:
        """The guard, or `None` if it is to have the default guardrails, and its options."""
        section, place, kind = SECTIONS[name], self.top / name, GUARDS[name]
        given = self.settings.get(name, {})
        if isinstance(given, list):
            options, listed = {"guardrails": given}, place
        elif isinstance(given, dict):
            self._refuse_unlisted(given, kind, place)
            options = validate(section_model(kind), given, place)
            listed = place / "guardrails"
        else:
            raise place.error("should be a list of guardrails, such as [pii], or [] for none")
        entries = options.pop("guardrails", None)
        built = [
            self._guardrail(entry, name, listed / index)
            for index, entry in enumerate(entries or ())
        ]
        shared = {key: self.settings[key] for key in section.inherits if key in self.settings}
        for key, value in shared.items():
            construct(kind, {key: value}, self.top / key)
        guard = construct(partial(kind, *built, audit=self.audit), shared | options, place)
        if entries is None and name != "tool_calls":
            return None, {**shared, **options, "audit": self.audit}
        return guard, {}

    def _refuse_unlisted(self, given: dict[str, Any], guard: type, place: Place) -> None:
        for key in given:
            if key not in parameters(guard) and (key in self.own or key in catalog.builtins()):
                raise (place / key).error(f"guardrails form a list: write `- {key}`")

    def _guardrail(self, entry: Any, section: str, place: Place) -> Any:
        if isinstance(entry, dict) and len(entry) > 1:
            name, stray, *_ = entry
            raise (place / stray).error(f"an entry names one guardrail: indent this under {name!r}")
        if not entry or not isinstance(entry, str | dict):
            raise place.error("should be a guardrail's name, or `name: {options}`")
        name, given = (entry, None) if isinstance(entry, str) else next(iter(entry.items()))
        found, place = catalog.find(name, self.own, place), place / name
        _require_side(None if name in self.own else found, section, place)
        if isinstance(found, type):
            cls, build = found, partial(self.factory, found) if self.factory else found
        elif callable(found):
            cls, build = Function, partial(Function, found, name=name)
        else:
            raise place.error(f"should be a class or a function, not {type(found).__name__}")
        supplied = self.factory is not None and cls is not Function
        known = catalog.guardrail_model(cls, lenient=supplied)
        options = validate(known, _spelled(cls, given), place)
        if "model" in parameters(cls):
            wanted = options.pop("model", _is_required(cls, "model"))
            if wanted and not (wanted is True and supplied and self._default_model is None):
                options["model"] = self._chat_model(wanted, place)
        if options.pop("vault", getattr(cls, "restores", False)):
            options["vault"] = self.vault = self.vault or Vault.default()
        built = construct(build, options, place)
        _require_side(None if name in self.own else built, section, place)
        if getattr(built, "only_tools", None) and "tools" in options:
            _require_tools(section, place / "tools")
        return built

    @cached_property
    def _default_model(self) -> Any:
        return self.settings.get("model") if self.model is None else self.model

    def _chat_model(self, wanted: Any, place: Place) -> Any:
        model = self._default_model if wanted is True else wanted
        if model is None:
            raise place.error(
                "needs a model: add `model: provider:name` to the file, or pass one to load_policy"
            )
        if not isinstance(model, str):
            return model
        try:
            return self._connect(model)
        except Exception as error:  # each provider has its own error for a missing key
            raise place.error(f"the model {model!r} could not be set up: {error}") from error

    @cached_property
    def _connect(self) -> Callable[[str], Any]:
        from langchain.chat_models import init_chat_model

        return cache(init_chat_model)

    def _check_restore(self, policy: Policy) -> None:
        uses = {
            each.restores: name
            for name in SECTIONS
            for each in getattr(policy, name).guardrails
            if isinstance(each, Redactor) and each.vault
        }
        if uses.keys() == {True}:
            raise (self.top / uses[True]).error(
                "restore has nothing to put back: give the input `pii: {vault: true}`"
            )


def _require_side(guardrail: Any, section: str, place: Place) -> None:
    sides, side = getattr(guardrail, "sides", None), SECTIONS[section].side
    if sides is not None and side not in sides:
        if isinstance(getattr(guardrail, "sources", None), tuple):
            source = next(source for source, stage in STAGES.items() if side in stage)
            raise place.error(f"would measure nothing here: give it `sources: [{source}]`")
        fitting = " or ".join(f"`{name}:`" for name, each in SECTIONS.items() if each.side in sides)
        raise place.error(f"does not work under `{section}:`. Move it to {fitting}")


def _require_tools(section: str, place: Place) -> None:
    if SECTIONS[section].side not in ("tool_call", "tool_result"):
        raise place.error(
            f"`{section}:` checks no tools. Move the guardrail to `tool_calls:` or `tool_results:`"
        )


def _spelled(cls: type, given: Any) -> Any:
    """Options in full, where `given` is none at all or only the main one's value."""
    if given is None:
        return {}
    main = main_option(cls)
    return {main: given} if main and not isinstance(given, dict) else given


def _is_required(cls: type, name: str) -> bool:
    parameter = parameters(cls)[name]
    return parameter.default is parameter.empty
