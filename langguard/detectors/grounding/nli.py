"""A local model of natural-language inference, as a second opinion on English claims."""

import threading
from functools import cache

from langguard.detectors.grounding import Assessment, to_doubt, to_odds
from langguard.detectors.grounding.evidence import Evidence
from langguard.detectors.grounding.words import languages

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_MAX_CHARS = 1000
_CONTRADICTION = 1.1


class Entailment:
    def __init__(self, model: str) -> None:
        try:
            from transformers import pipeline

            __import__("torch")
        except ImportError as error:
            raise ImportError(
                'the NLI judge needs an extra: pip install "langchain-langguard[transformers]"'
            ) from error
        self._classify = pipeline("text-classification", model=model, top_k=None)
        labels = {label.lower() for label in self._classify.model.config.label2id}
        if not {"entailment", "contradiction"} <= labels:
            raise ValueError(f"{model} is not an NLI model: its labels are {sorted(labels)}")
        self._lock = threading.Lock()  # a tokenizer cannot be shared between threads

    def doubt(self, assessment: Assessment, evidence: Evidence) -> float:
        """The doubt about a claim, once the model has read it."""
        claim = assessment.claim
        if claim.is_code or "zh" in evidence.languages | languages(claim.text):
            return assessment.doubt
        readings = self._read(claim.text, evidence)
        entailed = max(reading["entailment"] for reading in readings)
        contradicted = min(reading["contradiction"] for reading in readings)
        # A small model calls most good paraphrases neutral, so then the offline doubt stands.
        return to_doubt(to_odds(assessment.doubt) * (1 - entailed) + _CONTRADICTION * contradicted)

    def _read(self, claim: str, evidence: Evidence) -> list[dict[str, float]]:
        """Each label's probability, given the closest sentence and given the closest three."""
        closest = evidence.closest(claim, 3) or [0]
        premises = dict.fromkeys(
            " ".join(evidence.sentences[index][:_MAX_CHARS].strip() for index in sorted(chosen))
            for chosen in (closest[:1], closest)
        )
        pairs = [{"text": premise, "text_pair": claim[:_MAX_CHARS]} for premise in premises]
        with self._lock:
            outputs = self._classify(pairs, truncation=True, max_length=512)
        return [{row["label"].lower(): row["score"] for row in output} for output in outputs]


load_nli = cache(Entailment)
