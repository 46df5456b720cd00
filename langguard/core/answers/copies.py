"""Keep the copies that a node made of its answer in step with the checked answer."""

from langguard.core.redaction.fields import map_data
from langguard.core.support.messages import as_json

_DISTINCT = 20
"""An answer of fewer characters could appear in another text by chance."""


def reworded(value: object, old: str, new: str) -> object:
    """`value`, with the answer `new` wherever it holds the answer `old`."""
    if not old or old == new:
        return value
    # Nested values are seen as JSON. A short answer counts only where it is the whole value.
    forms = {as_json(old): as_json(new)}
    if len(old) >= _DISTINCT:
        forms = {as_json(old)[1:-1]: as_json(new)[1:-1], old: new}

    def swap(text: str) -> str:
        if text == old:
            return new
        return next((text.replace(a, b) for a, b in forms.items() if a in text), text)

    return map_data(value, swap)
