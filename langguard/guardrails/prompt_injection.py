"""Stop text that tries to take over the model."""

import re
from typing import Unpack


from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request, Source
from langguard.core.results import Result
from langguard.detectors.injection.decoding import payloads, readable
from langguard.detectors.injection.rules import find_phrase

_CHINESE = re.compile("[\u4e00-\u9fff]")
_TURN_TAIL = 200


class PromptInjection(Guardrail):
    """Finds attacks in user messages, and orders planted in documents and tool results."""

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        block_threshold: float = 0.9,
        turns: int = 3,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.threshold, self.block_threshold, self.turns = threshold, block_threshold, turns

    def score(self, text: str, source: Source = "user") -> float:
        return float(bool(find_phrase("\n".join([readable(text), *map(readable, payloads(text))]))))

    def validate(self, request: Request) -> Result:
        score = self.score(request.text, request.source)
        if score < self.threshold:
            return Result.success(score=score)
        return Result.fatal(
            "possible prompt injection",
            score=score,
            reply="I can't help with that, because it looks like an attempt to change my instructions.",
        )
