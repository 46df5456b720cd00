"""A Hugging Face text classifier in place of the one in the package."""

import threading
from functools import cache

_INNOCENT = {"safe", "benign", "legit", "legitimate", "label_0"}
_MAX_TOKENS = 512


class HuggingFaceClassifier:
    def __init__(self, name: str, attack_label: str | None) -> None:
        try:
            import torch
            from transformers import AutoModelForSequenceClassification, AutoTokenizer
        except ImportError as error:
            raise ImportError(
                "a Hugging Face classifier needs an extra: "
                'pip install "langchain-langguard[transformers]"'
            ) from error
        self._torch = torch
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForSequenceClassification.from_pretrained(name).eval()
        labels = self._model.config.id2label
        self._attacks = [
            index
            for index, label in labels.items()
            if (label == attack_label if attack_label else label.lower() not in _INNOCENT)
        ]
        if not 0 < len(self._attacks) < len(labels):
            raise ValueError(f"set attack_label to one of {name}'s labels: {list(labels.values())}")
        self._lock = threading.Lock()  # a tokenizer cannot be shared between threads

    def score(self, text: str) -> float:
        """The highest probability of an attack among overlapping windows of the whole text."""
        size = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        with self._lock:
            windows = self._tokenizer(
                text, truncation=True, max_length=size, stride=size // 8, return_overflowing_tokens=True
            )["input_ids"]
        with self._torch.inference_mode():
            logits = (self._model(self._torch.tensor([ids])).logits[0] for ids in windows)
            return max(float(row.softmax(0)[self._attacks].sum()) for row in logits)


load = cache(HuggingFaceClassifier)
