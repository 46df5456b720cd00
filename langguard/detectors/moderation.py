"""Rate content by category of harm, at OpenAI or on this machine."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from pydantic import SecretStr

# Long text goes in overlapping pieces, so that no input limit cuts off or refuses its end.
_PIECE_CHARS, _OVERLAP_CHARS, _PIECES_PER_CALL = 8000, 200, 4
_TIMEOUT = 30
_WINDOW_TOKENS, _OVERLAP_TOKENS = 256, 32
_HARMLESS = {"ok", "safe", "neutral", "normal", "clean", "benign", "label0", "sfw"}
_HARMLESS |= {"nontoxic", "nottoxic", "nothate", "nonhate", "nonoffensive", "notoffensive"}
_tokenizing = threading.Lock()


class Rating(NamedTuple):
    score: float
    flagged: bool
    """The moderator's own opinion."""


class OpenAIModerator:
    def __init__(
        self, model: str, base_url: str | None, api_key: str | None, timeout: float | None
    ) -> None:
        from openai import OpenAI, OpenAIError
        from openai.types.moderation import Categories

        self.categories = [field.alias or name for name, field in Categories.model_fields.items()]
        self._model = model
        self._settings = base_url, SecretStr(api_key or ""), timeout
        try:
            self._client = OpenAI(base_url=base_url, api_key=api_key, timeout=timeout or _TIMEOUT)
        except OpenAIError:
            raise ValueError(
                "Moderation needs OPENAI_API_KEY or api_key=, or else a local classifier such as "
                'Moderation("unitary/toxic-bert")'
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        base_url, key, timeout = self._settings
        return type(self), (self._model, base_url, key.get_secret_value() or None, timeout)

    def rate(self, text: str, images: Sequence[str]) -> dict[str, Rating]:
        if not all(images):
            raise ValueError("an image with neither a URL nor data cannot be moderated")
        parts = pieces(text)
        inputs: list[Any] = [
            parts[start : start + _PIECES_PER_CALL]
            for start in range(0, len(parts), _PIECES_PER_CALL)
        ]
        inputs += ([{"type": "image_url", "image_url": {"url": url}}] for url in images)
        return worst(rating for batch in inputs for rating in self._ask(batch))

    def _ask(self, batch: list[Any]) -> Iterator[tuple[str, Rating]]:
        results = self._client.moderations.create(model=self._model, input=batch).results
        if len(results or ()) != len(batch):
            raise ValueError("the moderation endpoint did not rate every input")
        for result in results:
            scores = result.category_scores.to_dict()
            flags = result.categories.to_dict()
            if not isinstance(result.flagged, bool):
                raise ValueError("the moderation endpoint gave no verdict")
            if result.flagged and not any(flags.values()):
                yield "other", Rating(1.0, True)
            for category in scores | flags:
                score, flagged = scores.get(category), bool(flags.get(category))
                if isinstance(score, int | float) or flagged:
                    yield category, Rating(score if isinstance(score, int | float) else 1, flagged)


class LocalModerator:
    def __init__(self, name: str) -> None:
        self._name = name
        labels = _load(name)[1].config.id2label
        self._harmful = {
            index: label
            for index, label in labels.items()
            if "".join(filter(str.isalnum, label.lower())) not in _HARMLESS or len(labels) == 1
        }
        self.categories = list(self._harmful.values())

    def rate(self, text: str, images: Sequence[str]) -> dict[str, Rating]:
        return worst(
            (label, Rating(scores[index], scores[index] >= 0.5))
            for piece in pieces(text)
            for scores in self._windows(piece)
            for index, label in self._harmful.items()
        )

    def _windows(self, text: str) -> list[list[float]]:
        import torch

        tokenizer, model = _load(self._name)
        with _tokenizing:  # each call changes the tokenizer's settings
            windows = tokenizer(
                text,
                max_length=min(_WINDOW_TOKENS, tokenizer.model_max_length),
                stride=_OVERLAP_TOKENS,
                truncation=True,
                padding=True,
                return_overflowing_tokens=True,
                return_tensors="pt",
            )
        windows.pop("overflow_to_sample_mapping", None)
        with torch.inference_mode():
            logits = model(**windows).logits
        exclusive = (
            model.config.problem_type != "multi_label_classification" and logits.shape[1] > 1
        )
        return (logits.softmax(-1) if exclusive else logits.sigmoid()).tolist()  # type: ignore[no-any-return]


@cache
def _load(name: str) -> tuple[Any, Any]:
    try:
        import torch  # noqa: F401
        from transformers import AutoModelForSequenceClassification, AutoTokenizer
    except ImportError as error:
        raise ImportError(
            'a local classifier needs: pip install "langchain-langguard[transformers]"'
        ) from error
    return (
        AutoTokenizer.from_pretrained(name),
        AutoModelForSequenceClassification.from_pretrained(name).eval(),
    )


def pieces(text: str, size: int = _PIECE_CHARS) -> list[str]:
    starts = range(0, max(1, len(text) - _OVERLAP_CHARS), size - _OVERLAP_CHARS)
    return [piece for start in starts if (piece := text[start : start + size]).strip()]


def worst(ratings: Iterable[tuple[str, Rating]]) -> dict[str, Rating]:
    highest: dict[str, Rating] = {}
    for category, rating in ratings:
        known = highest.get(category, rating)
        highest[category] = Rating(max(known.score, rating.score), known.flagged or rating.flagged)
    return highest
