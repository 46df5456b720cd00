"""Stop harmful content, by OpenAI's moderation endpoint, a guard model or a local classifier."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, Unpack

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import Runnable

from langguard.core.guardrail import Options, Stepwise
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.support.language import in_language_of
from langguard.core.support.steps import Call, Steps
from langguard.detectors import guard_models
from langguard.detectors.moderation import LocalModerator, OpenAIModerator, Rating, pieces, worst
from langguard.guardrails._judge import UnreadableVerdict, encodable, reply_to, require_model
from langguard.guardrails._thresholds import require_thresholds

_REFUSAL = "Sorry, I can't help with that kind of content.", "抱歉，我无法处理这类内容。"
# Local servers often have a context of 4,096 tokens, and silently drop what does not fit.
_GUARD_MODEL_CHARS, _QUESTION_CHARS = 3000, 500


class Moderation(Stepwise):
    """Flagged content is fatal.

    Args:
        classifier: A Hugging Face model's name or folder, run locally, or else the `model`.
            With neither, text and images are sent to OpenAI.
        model: A chat model that serves Llama Guard or Qwen3Guard.
        threshold: The score from which any category is flagged. By default OpenAI or the model
            decides, and a local classifier flags from 0.5.
        thresholds: Other thresholds, by category.
        ignore: Categories that never stop a text.
        openai_model: The endpoint's model.
        base_url: Another server with OpenAI's moderation API. Defaults to `OPENAI_BASE_URL`.
        api_key: Defaults to `OPENAI_API_KEY`.

    Raises:
        ValueError: For both a classifier and a model, or an unknown category.
        ImportError: For a local classifier, if the `transformers` extra is not installed.

    Example:
        >>> from langguard import InputGuard
        >>> from langguard.testing import ScriptedModel
        >>> llama_guard = ScriptedModel(["safe", "unsafe\\nS1"])  # a chat model that serves it
        >>> guard = InputGuard(Moderation(model=llama_guard))
        >>> guard.check("Good morning.").ok, guard.check("I will hurt you.").ok
        (True, False)
    """

    def __init__(
        self,
        classifier: str | BaseChatModel | None = None,
        *,
        model: BaseChatModel | None = None,
        threshold: float | None = None,
        thresholds: Mapping[str, float] | None = None,
        ignore: Sequence[str] = (),
        openai_model: str = "omni-moderation-latest",
        base_url: str | None = None,
        api_key: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        if classifier is not None and model is not None:
            raise ValueError("give a classifier or a model, not both")
        self.threshold, self.thresholds = threshold, dict(thresholds or {})
        self.ignore = {ignore} if isinstance(ignore, str) else set(ignore)
        require_thresholds(threshold, *self.thresholds.values())
        self._moderator: Runnable[Any, Any] | LocalModerator | OpenAIModerator
        if isinstance(classifier, str | PathLike):
            self._moderator = LocalModerator(classifier)
            known = self._moderator.categories
        elif (judge := model if classifier is None else classifier) is None:
            self._moderator = OpenAIModerator(openai_model, base_url, api_key, self.timeout)
            known = self._moderator.categories
        else:
            require_model(judge)
            self._moderator, known = judge, guard_models.CATEGORIES
            self.ignore = set(map(guard_models.category, self.ignore))
            self.thresholds = {guard_models.category(k): v for k, v in self.thresholds.items()}
        if unknown := {*self.thresholds, *self.ignore} - set(known):
            raise ValueError(f"unknown categories {sorted(unknown)}: there are {known}")

    def steps(self, request: Request) -> Steps[Result]:
        text, images = encodable(request.text), _images(request.message)
        if not (text.strip() or images):
            return Result.success()
        if isinstance(self._moderator, Runnable):
            ratings = yield from _ask_guard_model(self._moderator, request)
        else:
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


def _ask_guard_model(model: Runnable[Any, Any], request: Request) -> Steps[dict[str, Rating]]:
    """The server's chat template adds the prompt, and has the model judge the last message."""
    asked = (m.text for m in reversed(request.history) if m.type == "human" and m.text.strip())
    question = guard_models.escape(encodable(next(asked, "Hello.")[-_QUESTION_CHARS:]))
    ratings: list[tuple[str, Rating]] = []
    for piece in pieces(guard_models.escape(encodable(request.text)), _GUARD_MODEL_CHARS):
        messages: list[BaseMessage] = [HumanMessage(piece)]
        if request.source == "model":
            messages = [HumanMessage(question), AIMessage(piece)]
        verdict = guard_models.read_verdict((yield from reply_to(model, messages)))
        if verdict is None:
            raise UnreadableVerdict("the model answered as neither Llama Guard nor Qwen3Guard does")
        ratings += verdict.items()
    return worst(ratings)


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
