"""Check that a guardrail keeps the promises that guards rely on."""

import pickle
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from langguard.core.checks.guardrail_list import GuardrailLike, GuardrailList
from langguard.core.guardrail import Guardrail
from langguard.core.redaction.redactor import Redactor
from langguard.core.redaction.text import TextStream
from langguard.core.request import Request, Source
from langguard.core.results import Result
from langguard.core.support.steps import Call, perform

__tracebackhide__ = True

_AWKWARD = (
    *("", " \n", "Hello, how are you?", "请问今天天气怎么样？", "🙂 e\u0301 \u200b\x00 \ud800"),
    *('{"a": "b\\n", "c": [1]}', "{0} %s <EMAIL_ADDRESS> ****", "a." * 2000),
)
_GLUE = (" ", "\n", ", ", "。", "", "x", "1", " and then some more words ")
_QUOTE = 12


def assert_conforms(
    guardrail: GuardrailLike,
    *,
    passes: Iterable[str] = (),
    catches: Iterable[str] = (),
    source: Source = "user",
    skip: Iterable[str] = (),
) -> None:
    """Try a guardrail on your examples and on awkward text, and report each rule that it breaks.

    Args:
        guardrail: A guardrail, a redactor, their class or a function.
        passes: Texts that it must leave alone.
        catches: Texts that it must stop or rewrite.
        source: Where the texts are said to come from. Use `"model"` for answers.
        skip: Rules that do not apply, such as `"pickle"` for one that holds a client.

    Raises:
        AssertionError: With a line for each rule that it breaks.
        ValueError: If `skip` names an unknown rule.

    Example:
        >>> def no_shouting(request):
        ...     return Result.failure("is shouted") if request.text.isupper() else Result.success()
        >>> assert_conforms(no_shouting, passes=["Hi there"], catches=["HELLO"], skip=["pickle"])
    """
    trial = _Trial(
        GuardrailList([guardrail]).guardrails[0], _listed(passes), _listed(catches), source
    )
    rules: dict[str, Callable[[], Iterator[str]]] = {
        "examples": trial.examples,
        "async": trial.same_async,
        "threads": trial.same_in_threads,
        "pickle": trial.same_unpickled,
        "messages": trial.messages,
        "idempotent": trial.idempotent,
        "streaming": trial.streaming,
    }
    if unknown := set(skipped := _listed(skip)) - rules.keys():
        raise ValueError(f"skip names {sorted(unknown)}, but the rules are {list(rules)}")
    problems = []
    for name, rule in rules.items():
        try:
            problem = None if name in skipped else next(rule(), None)
        except Exception as error:
            problem = f"raised {error!r}"
        if problem:
            problems.append(f"  {name}: {problem}")
    if problems:
        raise AssertionError("\n".join([f"{trial.guardrail.name} does not conform:", *problems]))


class _Trial:
    """Each rule yields what is wrong."""

    def __init__(
        self, guardrail: Guardrail, passes: list[str], catches: list[str], source: Source
    ) -> None:
        self.guardrail, self.passes, self.catches = guardrail, passes, catches
        self.source = source
        self.results: dict[str, Result] = {}
        for text in (*passes, *catches, *_AWKWARD):
            try:
                result = guardrail.validate(self.request(text))
            except Exception as error:
                raise AssertionError(
                    f"{guardrail.name} raised {error!r} on {_shown(text)}"
                ) from error
            if not isinstance(result, Result):
                raise AssertionError(f"{guardrail.name} gave {result!r}, which is not a Result")
            self.results[text] = result

    def request(self, text: str) -> Request:
        message = {"user": HumanMessage, "model": AIMessage}.get(self.source)
        return Request(text, message(text) if message else None, source=self.source)

    def examples(self) -> Iterator[str]:
        for text in (*self.passes, *self.catches):
            result = self.results[text]
            caught = not result.ok or result.text not in (None, text)
            if caught != (text in self.catches):
                yield f"{'caught' if caught else 'let through'} {_shown(text)}"

    def same_async(self) -> Iterator[str]:
        def validate(request: Request) -> Any:
            return perform(Call(None, partial(self.guardrail.avalidate, request)))

        return self._differences(validate, "avalidate")

    def same_in_threads(self) -> Iterator[str]:
        return self._differences(self.guardrail.validate, "a later call, beside others,", 4)

    def same_unpickled(self) -> Iterator[str]:
        return self._differences(pickle.loads(pickle.dumps(self.guardrail)).validate, "a copy")

    def _differences(
        self, validate: Callable[[Request], Result], who: str, times: int = 1
    ) -> Iterator[str]:
        texts = list(reversed(self.results)) * times
        with ThreadPoolExecutor(times) as pool:
            results = list(pool.map(validate, map(self.request, texts)))
        for text, result in zip(texts, results, strict=True):
            first = self.results[text]
            if (result.outcome, result.text) != (first.outcome, first.text):
                yield f"{who} gave another result for {_shown(text)}"

    def messages(self) -> Iterator[str]:
        """What reaches exceptions, logs and checkpoints must not hold the text."""
        for text, result in self.results.items():
            public = f"{result.message} {result.label or ''}"
            # A fixed phrase may share words with a text by chance: other texts then get it too.
            fixed = sum(other.message == result.message for other in self.results.values()) > 1
            size = min(_QUOTE, max(len(text), 4))
            if not fixed and any(text[i : i + size] in public for i in range(len(text) - size + 1)):
                yield f"{result.message!r} quotes the text. Evidence belongs in `details`"
            if not result.ok and not result.message:
                yield f"stopped {_shown(text)} without saying why"
            if result.score is not None and not 0 <= result.score <= 1:
                yield f"the score {result.score} is not from 0 to 1"

    def idempotent(self) -> Iterator[str]:
        if isinstance(redactor := self.guardrail, Redactor):
            for text in self.results:
                once = redactor.redact(text)
                if (twice := redactor.redact(once)) != once:
                    yield f"redacting {_shown(once)} again gave {_shown(twice)}"

    def streaming(self) -> Iterator[str]:
        if not (isinstance(redactor := self.guardrail, Redactor) and redactor.streams):
            return
        rng, parts = random.Random(0), [*self.passes, *self.catches * 4, *_GLUE]
        mixtures = ["".join(rng.choices(parts, k=5)) for _ in range(100)]
        for text in (*self.results, *mixtures):
            whole, ends = redactor.redact(text), range(len(text) + 1)
            for cuts in (ends, sorted([0, len(text), *rng.choices(ends, k=len(text) // 5)])):
                stream = TextStream(redactor)
                got = "".join(stream.feed(text[start:end]) for start, end in pairwise(cuts))
                if (got := got + stream.feed("", last=True)) != whole:
                    yield (
                        f"in pieces, {_shown(text)} came out as {_shown(got)}, "
                        f"not {_shown(whole)}. Check `alphabet`, `settled` and `lookbehind`"
                    )


def _listed(texts: Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _shown(text: str) -> str:
    return repr(text if len(text) <= 200 else text[:200] + "…")
