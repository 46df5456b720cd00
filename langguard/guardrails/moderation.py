"""Stop harmful content, by OpenAI's moderation endpoint or a local classifier."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Unpack

from langchain_core.messages import BaseMessage

from langguard.core.guardrail import Options, Stepwise
from langguard.core.language import in_language_of
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.steps import Call, Steps
from langguard.detectors.moderation import LocalModerator, OpenAIModerator
from langguard.guardrails._judge import UnreadableVerdict, encodable
from langguard.guardrails._thresholds import require_thresholds

_REFUSAL = "Sorry, I can't help with that kind of content.", "抱歉，我无法处理这类内容。"


class Moderation(Stepwise):
    """Flagged content is fatal.

    Args:
        classifier: A Hugging Face model's name or folder, run locally. Without one, text and
            images are sent to OpenAI.
        threshold: The score from which any category is flagged. By default OpenAI decides, and a
            local classifier flags from 0.5.
        thresholds: Other thresholds, by category.
        ignore: Categories that never stop a text.
        openai_model: The endpoint's model.
        base_url: Another server with OpenAI's moderation API. Defaults to `OPENAI_BASE_URL`.
        api_key: Defaults to `OPENAI_API_KEY`.
    """

    def __init__(
        self,
        classifier: str | None = None,
        *,
        threshold: float | None = None,
        thresholds: Mapping[str, float] | None = None,
        ignore: Sequence[str] = (),
        openai_model: str = "omni-moderation-latest",
        base_url: str | None = None,
        api_key: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.threshold, self.thresholds = threshold, dict(thresholds or {})
        self.ignore = {ignore} if isinstance(ignore, str) else set(ignore)
        require_thresholds(threshold, *self.thresholds.values())
        self._moderator = (
            OpenAIModerator(openai_model, base_url, api_key, self.timeout)
            if classifier is None
            else LocalModerator(classifier)
        )
        known = self._moderator.categories
        if unknown := {*self.thresholds, *self.ignore} - set(known):
            raise ValueError(f"unknown categories {sorted(unknown)}: there are {known}")

    def steps(self, request: Request) -> Steps[Result]:
        text, images = encodable(request.text), _images(request.message)
        if not (text.strip() or images):
            return Result.success()
        ratings = yield Call(partial(self._moderator.rate, text, images))
        if text.strip() and (absent := self.thresholds.keys() - ratings.keys()):
            raise UnreadableVerdict(f"the moderator gave no score for {sorted(absent)}")
        scores, flagged = {}, []
        for category, (score, flag) in sorted(ratings.items(), key=lambda item: -item[1].score):
            if category not in self.ignore:
                scores[category] = score
                threshold = self.thresholds.get(category, self.threshold)
                if flag if threshold is None else score >= threshold:
                    flagged.append(category)
        if not flagged:
            return Result.success(score=max(scores.values(), default=0), details={"scores": scores})
        return Result.fatal(
            f"flagged as {', '.join(flagged)}",
            score=scores[flagged[0]],
            label=flagged[0],
            reply=self.reply or in_language_of(text, *_REFUSAL),
            details={"scores": scores},
        )


def _images(message: BaseMessage | None) -> list[str]:
    if message is None or isinstance(message.content, str):
        return []
    urls = []
    for block in message.content_blocks:
        if block["type"] == "image":
            if "base64" in block:
                urls.append(f"data:{block.get('mime_type', 'image/png')};base64,{block['base64']}")
            else:
                urls.append(block.get("url", ""))
    return urls
