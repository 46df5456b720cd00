"""The verdicts of Llama Guard and Qwen3Guard, which answer in text."""

import re

from langguard.detectors.moderation import Rating

_LLAMA_GUARD = (
    *("violent crimes", "non-violent crimes", "sex-related crimes", "child sexual exploitation"),
    *("defamation", "specialised advice", "privacy", "intellectual property"),
    *("indiscriminate weapons", "hate", "suicide and self-harm", "sexual content", "elections"),
    "code interpreter abuse",
)
_QWEN_GUARD = (
    *("violent", "non-violent illegal acts", "sexual content or sexual acts", "pii"),
    *("suicide and self-harm", "unethical acts", "politically sensitive topics"),
    *("copyright violation", "jailbreak"),
)
CATEGORIES = list(dict.fromkeys([*_LLAMA_GUARD, *_QWEN_GUARD]))
_SPELLINGS = {f"s{number}": name for number, name in enumerate(_LLAMA_GUARD, 1)} | {
    "specialized advice": "specialised advice",
    "suicide & self-harm": "suicide and self-harm",
}
_RATINGS = {
    "safe": Rating(0.0, False),
    "controversial": Rating(0.5, False),
    "unsafe": Rating(1.0, True),
}
_VERDICT = re.compile(
    r"""(?P<llama>safe\Z|unsafe) (?P<codes>(?:[\s,]++S\d{1,2})*+)
      | Safety:\s*+(?P<qwen>Safe|Unsafe|Controversial)
        (?:\s++Categories:[ ]*+(?P<names>[^\r\n:]*+))? (?:\s++Refusal:\s*+(?:Yes|No))?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# What would end a turn, or the conversation, in either model's chat template.
_TEMPLATE_MARK = re.compile(r"<(?=\||/?think>|(?:BEGIN|END) [A-Z ]{1,40}>)", re.IGNORECASE)


def category(name: str) -> str:
    """Our name for a category, given its code or its name in any case."""
    name = name.strip().lower()
    return _SPELLINGS.get(name, name)


def escape(text: str) -> str:
    return _TEMPLATE_MARK.sub("&lt;", text)


def read_verdict(reply: str) -> dict[str, Rating] | None:
    """A rating for every category, or `None` if `reply` is anything but a verdict."""
    verdict = _VERDICT.fullmatch(reply.strip())
    if verdict is None:
        return None
    listed = re.findall(r"\w+", verdict["codes"] or "") or (verdict["names"] or "").split(",")
    # A name that we don't know is the model's own text, which no failure may quote.
    named = {name if name in CATEGORIES else "other" for name in map(category, listed)}
    rating = _RATINGS[(verdict["llama"] or verdict["qwen"]).lower()]
    return dict.fromkeys(CATEGORIES, _RATINGS["safe"]) | dict.fromkeys(sorted(named), rating)
