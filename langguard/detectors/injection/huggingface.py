"""A Hugging Face text classifier in place of the one in the package."""

from langguard.detectors.moderation import LocalModerator

_INNOCENT = {"legit", "legitimate"}


class HuggingFaceClassifier:
    def __init__(self, name: str, attack_label: str | None) -> None:
        self._model = LocalModerator(name)
        labels = [label for label in self._model.categories if label.lower() not in _INNOCENT]
        attacks = [label for label in labels if attack_label in (None, label)]
        if len(attacks) != 1:
            raise ValueError(f"set attack_label to one of {name}'s labels: {labels}")
        self._label = attacks[0]

    def __call__(self, text: str) -> float:
        """The highest probability of an attack among overlapping windows of the whole text."""
        return self._model.rate(text, ())[self._label].score
