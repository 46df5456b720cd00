"""Look for injections in what a program puts into a prompt: a memory, a page, an edited state."""

import logging
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.cuts import NOTICE
from langguard.core.checks.guardrail_list import MAX_CHARS, GuardrailList
from langguard.core.inputs.own_prompts import own_words
from langguard.core.redaction.editing import with_text
from langguard.core.request import Request
from langguard.core.support.cache import digest
from langguard.core.support.messages import is_result, is_system, text_of
from langguard.core.support.steps import Steps
from langguard.core.verdict import Verdict

logger = logging.getLogger("langguard")


def remember_judged(chain: GuardrailList, text: str) -> None:
    """Note that the input guard has passed `text`, so that `PromptCheck` need not read it."""
    chain.memory.put(_key(text), [])


class PromptCheck:
    """Cuts injected instructions out of a prompt that is about to go to a model.

    Each message is judged as if a user wrote it, so that ordinary instructions pass. An injection
    is cut out rather than refused, or one poisoned memory would lock its user out.

    Args:
        chain: The input guard's guardrails. Only those with `finds_orders` are asked.
        program: The code and the settings that may hold the developer's prompts, which are
            never cut.
    """

    def __init__(
        self, chain: GuardrailList, request: Request, program: Sequence[object] = ()
    ) -> None:
        judges = [each for each in chain.judges if each.finds_orders and each.only_tools is None]
        self._chain = chain.subset(judges, max_chars=max(chain.max_chars, MAX_CHARS))
        self._request = request.replace(source="user", message=None, history=(), attempt=0)
        self._program = program
        self.broken: Verdict | None = None
        """The verdict of a guardrail that raised or timed out. The prompt is then unchecked."""

    def messages(self, messages: Sequence[BaseMessage]) -> Steps[list[BaseMessage]]:
        result = list(messages)
        if not self._chain.judges:
            return result
        for index, message in enumerate(messages):
            if is_result(message) or _is_by_a_model(message) or not (text := text_of(message)):
                continue
            key = _key(text)
            cut = self._chain.memory.get(key)
            if cut is None:
                cut = yield from self._lines_to_cut(text, is_system(message))
                if self.broken is not None:
                    return result
                self._chain.memory.put(key, cut)
            if cut:
                result[index] = with_text(message, _without(text, cut))
        return result

    def _lines_to_cut(self, text: str, is_system_prompt: bool) -> Steps[list[int]]:
        """The lines that fail alone. If the rest still fails, all but the developer's own lines."""
        if (yield from self._passes(text)):
            return []
        brought = text
        for own in own_words(text, self._program, whole=is_system_prompt):
            brought = brought.replace(own, "\n" * own.count("\n"))
        if brought != text and (yield from self._passes(brought)):
            return []
        lines = brought.split("\n")
        others = [index for index, line in enumerate(lines) if line.strip()]
        cut = []
        for index in others:
            if not (yield from self._passes(lines[index])):
                cut.append(index)
        logger.warning("a passage that looks like a planted order was cut from a prompt")
        rest = "\n".join(line for index, line in enumerate(lines) if index not in cut)
        return cut if cut and (yield from self._passes(rest)) else others

    def _passes(self, text: str) -> Steps[bool]:
        if not text.strip():
            return True
        checking = ChainCheck(self._chain, self._request.replace(text=text))
        verdict = yield from checking.conclude(quietly=True)
        if verdict.broken:
            self.broken = verdict
        return verdict.outcome in ("pass", "review")  # a reviewer may have passed it as input


def _key(text: str) -> tuple[str, bytes]:
    return "in a prompt", digest(text)


def _is_by_a_model(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) and bool(
        message.usage_metadata or message.response_metadata
    )


def _without(text: str, cut: list[int]) -> str:
    """`text` with one notice for each run of lines that is cut."""
    dropped = set(cut)
    kept: list[str] = []
    for index, line in enumerate(text.split("\n")):
        if index not in dropped:
            kept.append(line)
        elif kept[-1:] != [NOTICE]:
            kept.append(NOTICE)
    return "\n".join(kept)
