"""Build the guards that a policy file declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from pydantic import JsonValue

from langguard.core.edges.disclosure import DisclosureOptions
from langguard.core.guardrail import Function, Guardrail
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.vault import Vault
from langguard.core.request import STAGES
from langguard.core.run.context import Audit
from langguard.policy import catalog
from langguard.policy.document import Place, read
from langguard.policy.guards import GUARDS, SectionGuard, SectionName
from langguard.policy.options import construct, main_option, options_model, parameters, validate
from langguard.policy.policy import Policy
from langguard.policy.sections import SECTIONS, section_model, top_model

T = TypeVar("T")
ChatModel: TypeAlias = Runnable[LanguageModelInput, BaseMessage]


def load_policy(
    path: str | PathLike[str],
    *,
    model: ChatModel | str | None = None,
    factory: Callable[..., Guardrail] | None = None,
    guardrails: Mapping[str, object] | None = None,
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
        OSError: If the file cannot be read.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "policy.yaml")
        ...     _ = path.write_text("output: [keywords: [Initech]]")
        ...     policy = load_policy(path)
        >>> policy.output.check("Ask Initech.").ok
        False
    """
    data, top = read(Path(path))
    if not isinstance(data, dict) or not data:
        raise top.error("should be a mapping, with sections such as `input:` and `output:`")
    settings = validate(top_model(), data, top)
    loader = _Loader(
        settings, top, model=model, factory=factory, own=guardrails or {}, audit=audit, vault=vault
    )
    return loader.policy()


@dataclass
class _Loader:
    settings: dict[str, Any]
    top: Place
    model: ChatModel | str | None
    factory: Callable[..., Guardrail] | None
    own: Mapping[str, object]
    audit: Audit | list[Audit] | None
    vault: Vault | None

    def policy(self) -> Policy:
        if "vault" in self.settings and self.vault is None:
            self.vault = self._built(Vault, self.settings["vault"], self.top / "vault")
        if "audit" in self.settings and self.audit is None:
            from langguard.audit import JsonlAudit

            self.audit = self._built(JsonlAudit, self.settings["audit"], self.top / "audit")
        sections = {name: self._section(name) for name in SECTIONS}
        guards: dict[str, Any] = {
            name: guard for name, (guard, _) in sections.items() if guard is not None
        }
        options: dict[str, dict[str, object]] = {
            name: options for name, (_, options) in sections.items()
        }
        shared = ("fallback", *DisclosureOptions.__annotations__)
        given = {name: self.settings[name] for name in shared if name in self.settings}
        policy = Policy(**guards, **given, vault=self.vault, options=options)
        policy.declared = tuple(name for name in SECTIONS if name in self.settings)
        self._check_restore(policy)
        return policy

    def _built(self, cls: type[T], given: JsonValue, place: Place) -> T:
        return construct(cls, validate(options_model(cls), _spelled(cls, given), place), place)

    def _section(self, name: SectionName) -> tuple[SectionGuard | None, dict[str, object]]:
        """The guard, or `None` if it is to have the default guardrails, and its options."""
        section = SECTIONS[name]
        place = self.top / name
        kind: type = GUARDS[name]
        given = self.settings.get(name, {})
        if isinstance(given, list):
            options = {"guardrails": given}
            listed = place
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
        for key, value in shared.items():  # so that a mistake is reported on its own line
            construct(kind, {key: value}, self.top / key)
        build = partial(kind, *built, audit=self.audit)
        guard: SectionGuard = construct(build, shared | options, place)
        if entries is None and name != "tool_calls":
            return None, {**shared, **options, "audit": self.audit}
        return guard, {}

    def _refuse_unlisted(self, given: Mapping[str, object], guard: type, place: Place) -> None:
        for key in given:
            if key not in parameters(guard) and (key in self.own or key in catalog.builtins()):
                raise (place / key).error(f"guardrails form a list: write `- {key}`")

    def _guardrail(self, entry: JsonValue, section: SectionName, place: Place) -> Guardrail:
        name, given = _name_and_options(entry, place)
        found = catalog.find(name, self.own, place)
        place = place / name
        _require_side(None if name in self.own else found, section, place)
        build: Callable[..., Guardrail]
        if isinstance(found, type):
            cls = found
            build = partial(self.factory, found) if self.factory else found
        elif callable(found):
            cls = Function
            build = partial(Function, found, name=name)
        else:
            raise place.error(f"should be a class or a function, not {type(found).__name__}")
        by_factory = self.factory is not None and cls is not Function
        known = catalog.guardrail_model(cls, lenient=by_factory)
        options = validate(known, _spelled(cls, given), place)
        if "model" in parameters(cls):
            wanted = options.pop("model", _is_required(cls, "model"))
            left_to_factory = wanted is True and by_factory and self._default_model is None
            if wanted and not left_to_factory:
                options["model"] = self._chat_model(wanted, place)
        if options.pop("vault", getattr(cls, "restores", False)):
            self.vault = self.vault or Vault.default()
            options["vault"] = self.vault
        built = construct(build, options, place)
        _require_side(None if name in self.own else built, section, place)
        if getattr(built, "only_tools", None) and "tools" in options:
            _require_tools(section, place / "tools")
        return built

    @cached_property
    def _default_model(self) -> ChatModel | str | None:
        return self.settings.get("model") if self.model is None else self.model

    def _chat_model(self, wanted: str | Literal[True], place: Place) -> ChatModel:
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
    def _connect(self) -> Callable[[str], ChatModel]:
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


def _name_and_options(entry: JsonValue, place: Place) -> tuple[str, JsonValue]:
    """Read an entry of a list of guardrails: `name`, or `name: options`."""
    if not entry or not isinstance(entry, str | dict):
        raise place.error("should be a guardrail's name, or `name: {options}`")
    if isinstance(entry, str):
        return entry, None
    name, *strays = entry
    if strays:
        raise (place / strays[0]).error(f"an entry names one guardrail: indent this under {name!r}")
    return name, entry[name]


def _require_side(guardrail: object, section: SectionName, place: Place) -> None:
    sides = getattr(guardrail, "sides", None)
    side = SECTIONS[section].side
    if sides is not None and side not in sides:
        if isinstance(getattr(guardrail, "sources", None), tuple):
            source = next(source for source, stage in STAGES.items() if side in stage)
            raise place.error(f"would measure nothing here: give it `sources: [{source}]`")
        fitting = " or ".join(f"`{name}:`" for name, each in SECTIONS.items() if each.side in sides)
        raise place.error(f"does not work under `{section}:`. Move it to {fitting}")


def _require_tools(section: SectionName, place: Place) -> None:
    if SECTIONS[section].side not in ("tool_call", "tool_result"):
        raise place.error(
            f"`{section}:` checks no tools. Move the guardrail to `tool_calls:` or `tool_results:`"
        )


def _spelled(cls: type, given: JsonValue) -> JsonValue:
    """The options as a mapping. A file may also give none, or only the main one's value."""
    if given is None:
        return {}
    main = main_option(cls)
    return {main: given} if main and not isinstance(given, dict) else given


def _is_required(cls: type, name: str) -> bool:
    parameter = parameters(cls)[name]
    return parameter.default is parameter.empty
