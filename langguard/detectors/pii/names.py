"""Names that a cue or a form label introduces, in Latin letters."""

import re
from collections.abc import Iterator
from functools import partial

from langguard.detectors.pii.lexicon import (
    FUNCTION_WORDS,
    GIVEN_NAMES,
    PARTICLES,
    PRODUCT_NAMES,
    THING_WORDS,
)
from langguard.detectors.pii.rules import (
    CAPITAL,
    COLON,
    LABELLED,
    LETTER,
    NEXT_CELL,
    SAME_PHRASE,
    SHAPED,
    VERB_GAP,
    Reader,
    Rule,
)
from langguard.findings import Finding

_TITLE = re.compile(r"(?:mr|mrs|ms|mx|miss|dr|prof)\.? ", re.I)
_WORD = re.compile(rf"[{LETTER}]+(?:(?:-|['’](?![sdm]\b|ll\b|ve\b))[{LETTER}]+)*+")
# What follows shows that the word is code, an address or the next label.
_NOT_A_WORD = re.compile(r"[_@=]|\.[a-z]")
_ONLY_A_SURNAME = re.compile(r"[/(:\d]")
_GIVEN_NAME_LAST = re.compile(r", (?=([A-Z][a-z]+))")
_ALSO_NAMES = frozenset({"An", "Do", "He", "Long", "Short", "Will"})
_QUALIFIED = re.compile(r"[A-Za-z][ .-]\Z")
_LONGEST = 5


def words_at(text: str, position: int, *, any_case: bool = False) -> list[re.Match[str]]:
    """The words of the name that starts here, after any title."""
    if title := _TITLE.match(text, position):
        position = title.end()
    words: list[re.Match[str]] = []
    while len(words) < _LONGEST and (word := _WORD.match(text, position)):
        lower, position = word[0].lower(), word.end()
        initial = len(lower) == 1 and (lower not in "ai" or text.startswith(".", position))
        if _NOT_A_WORD.match(text, position) and not initial:
            break
        if _ONLY_A_SURNAME.match(text, position) and len(words) != 1:
            break
        if lower in FUNCTION_WORDS and not initial and word[0] not in _ALSO_NAMES:
            break
        if word[0].islower() and lower not in PARTICLES:
            verb = lower.endswith(("ed", "ing", "ly")) and lower not in GIVEN_NAMES
            if not any_case or verb or (words and not words[0][0].islower()) or len(words) > 2:
                break
        words.append(word)
        position += initial and text.startswith(".", position)
        if len(words) == 1 and lower not in GIVEN_NAMES:
            given = _GIVEN_NAME_LAST.match(text, position)
            position += bool(given and given[1].lower() in GIVEN_NAMES)
        if not text.startswith(" ", position):
            break
        position += 1
    while words and words[-1][0] in PARTICLES:
        words.pop()
    return words


def is_thing(words: list[str]) -> bool:
    """Whether these words, in lower case, name a product, an organisation or the like."""
    return not THING_WORDS.isdisjoint(words) or (
        not PRODUCT_NAMES.isdisjoint(words) and words[0] not in GIVEN_NAMES
    )


def _read(
    text: str,
    start: int,
    end: int,
    *,
    fewest: int,
    fewest_if_known: int = 1,
    any_case: bool = False,
) -> Iterator[Finding]:
    """The weaker the cue, the more words it takes; fewer do if the first is a known name."""
    matches = words_at(text, end - 1, any_case=any_case)
    words = [word[0].lower() for word in matches]
    if not words or len(words) == len(words[0]) == 1:
        return
    known = words[0] in GIVEN_NAMES or matches[0].start() >= end
    if len(words) < (fewest_if_known if known else fewest):
        return
    if known or fewest == 1:
        # A job title may follow with no comma.
        length = next((n for n in range(2, len(words)) if words[n] in THING_WORDS), len(words))
        matches, words = matches[:length], words[:length]
    # After a sure cue, `Larry Page` is a name though `page` is a thing.
    if is_thing(words[:1] if fewest == 1 else words) and not (any_case and text[end - 1].isupper()):
        return
    yield Finding(matches[0].start(), matches[-1].end(), "PERSON", LABELLED if known else SHAPED)


def _read_bare_label(text: str, start: int, end: int) -> Iterator[Finding]:
    """`Name:` on a form is a person's. `File Name:` and the `name` key of JSON seldom are."""
    is_key = text[start] == "n" or text[start + len("name")] in "\"'>"
    if is_key or _QUALIFIED.search(text, max(0, start - 2), start):
        yield from _read(text, start, end, fewest=_NEVER, fewest_if_known=2)
    else:
        yield from _read(text, start, end, fewest=2)


_NEVER = _LONGEST + 1
_KIND = "full|first|last|middle|given|family|maiden|legal|real"
_ROLE = (
    "customer|client|patient|employee|applicant|passenger|guest|student|tenant|recipient|contact"
    "|beneficiary|holder|cardholder|candidate|insured|sender|payee|member"
)
_RELATIVE = "wife|husband|partner|son|daughter|mother|father|mom|mum|dad|brother|sister|friend"


def _rule(candidate: str, read: Reader) -> Rule:
    reach = rf"(?:{SAME_PHRASE}[{LETTER} .,'’-]){{0,64}}.?"
    return Rule(("PERSON",), candidate, reach, read, open_ended=True)


RULES = (
    _rule(
        rf"(?i:\bmy (?:(?:{_KIND}) ?|sur)?name(?: is|['’]s|:)){VERB_GAP}[{LETTER}]",
        partial(_read, fewest=1, any_case=True),
    ),
    _rule(
        rf"(?:(?i:\b(?:his|her|their|(?:{_ROLE}|{_RELATIVE})['’]s|{_KIND}) name is"
        rf"|\b(?:{_RELATIVE}) is (?:called|named)){VERB_GAP}"
        rf"|(?:(?i:\b(?:(?:{_KIND}|{_ROLE})(?:['’]s)?[ _-]?name|surname|card ?holder|account holder"
        rf"|name on (?:the )?(?:card|account)|attn|next of kin))"
        rf"|姓名|收件人|联系人){COLON})[{CAPITAL}]",
        partial(_read, fewest=1),
    ),
    _rule(
        rf"(?i:\b(?:your (?:(?:{_KIND}) )?name|name on the (?:card|account))\?)"
        rf"\s{{1,2}}(?:(?:User|Customer): |It['’]s )?[{CAPITAL}]",
        partial(_read, fewest=2),
    ),
    _rule(rf"\b(?:[Nn]ame|NAME){COLON}[{CAPITAL}]", _read_bare_label),
    _rule(
        rf"(?:\b(?:I['’]m|I am|[Cc]alls? me){VERB_GAP}"
        rf"|(?i:\b(?:{_ROLE}|ship to|bill to|deliver to|signed(?: by)?)){COLON})[{CAPITAL}]",
        partial(_read, fewest=2),
    ),
    _rule(
        rf"(?:\b(?:[Tt]his is|Dear|under the name(?: of)?){VERB_GAP}|\b(?:From|To|Cc){COLON}"
        rf"|\b(?:Name|[Ff]ull name){NEXT_CELL}"
        rf"|\b(?:[Rr]egards|Sincerely),[ \r\n]{{1,4}})[{CAPITAL}]",
        partial(_read, fewest=_NEVER),
    ),
)
