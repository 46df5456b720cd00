"""Claims that reuse a source's words to say something else. Both are read in lower case."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from langguard.detectors.grounding import words
from langguard.detectors.grounding.quantities import Quantities, Quantity, find_quantities

_NEGATION = r"\b(?:(?<!\bor )(?<!\band )not|no(?![.,!])|never|cannot)\b"
_NEGATION += r"(?! (?:only|just|matter|more|less|later|longer than))|n['’]t\b"
_NEGATION += r"|不(?![仅但同过断少错超低到])|没有?|无法|未(?!来)"
_DENIAL = re.compile(_NEGATION)
_ANY_NEGATIVE = re.compile(
    _NEGATION
    + r"|\b(?:none|nor|neither|nothing|nobody|without|avoid|lack|fail|unable|unlike|unless|except"
    r"|exclu|den[iy]|refus|declin|prevent|prohibit|forbid|ban|rather|instead|only|free|yet|little"
    r"|few|rare|hardly|stop|un\w{4,20}(?:ed|ble|ar|n|ly)\b|non|i[mnl]\w{3,20}ble)|\wless\b"
    r"|[不无非勿禁免仅只]|除外|拒绝"
)
_CLAUSE = re.compile(r"[,:](?!\d)|[;()]| (?:but|while|whereas|although|though|because|so) ")
_CONDITION = re.compile(r"\b(?:if|when|unless|until|whether|verify)\b|如果|若|是否")
_FIELD = re.compile(r"""["'](\w{1,60})["']: ?((?:false|False|null|None)\b|["']no["'])?""")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nt\\])+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


class _Clause(NamedTuple):
    text: str
    terms: set[str]


def spell_out_fields(source: str) -> str:
    """Give each field of a JSON record a line, so that `"hasPool": false` reads as a denial."""

    def line(field: re.Match[str]) -> str:
        return f"\n{'no ' if field[2] else ''}{_HUMP.sub(' ', field[1])} ({field[1]}): "

    if source.lstrip().startswith(("{", "[")):
        source = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), source)
    return _FIELD.sub(line, source)


def contradicts(claim: str, closest: list[str], related: list[str], has_figures: bool) -> bool:
    """Whether a clause of `claim` has the words of one in `closest`, but not its sense."""
    clauses = _clauses(claim)
    has_opposites = any(not words.OPPOSITES.keys().isdisjoint(clause.terms) for clause in clauses)
    if not (has_figures or has_opposites or any(map(_DENIAL.search, [claim, *closest]))):
        return False
    stated = [(clause, sentence) for sentence in closest for clause in _clauses(sentence)]
    whole = sum(len(clause.terms) for clause in clauses)
    for clause in clauses:
        overlaps = [_overlap(clause.terms, other.terms) for other, _ in stated]
        most = max(overlaps, default=0)
        if most < 2 or most < 0.6 * len(clause.terms):
            continue
        alike = [pair for pair, overlap in zip(stated, overlaps, strict=True) if overlap == most]
        # A scrap of a long claim, found in a long clause, may be about something else.
        if most < 0.7 * min(whole, *(len(other.terms) for other, _ in alike)):
            continue
        # Where sources say both, the claim has support.
        if all(
            _denies(clause, other, sentence)
            or _denies(other, clause, claim)
            or _reverses(clause.terms, other.terms)
            or _recounts(clause, other, f"{sentence} {closest[0]}", related)
            for other, sentence in alike
        ):
            return True
    return False


def mismatches(claim: str, figures: Iterable[Quantity], closest: Sequence[str]) -> int:
    """Weaker signs than a contradiction: a negation, or one of `figures`, that `closest` lack."""
    if not (near := " ".join(closest)):
        return 0
    exact = [figure for figure in figures if not figure.casual]
    nearby = Quantities(find_quantities(near) if exact else ())
    negated = bool(_DENIAL.search(claim)) and not _DENIAL.search(near)
    return negated + any(figure not in nearby for figure in exact)


def _clauses(sentence: str) -> list[_Clause]:
    parts = _CLAUSE.split(sentence)
    return [_Clause(text, set(words.terms(text.replace("不", "")))) for text in parts]


def _overlap(terms: set[str], other: set[str]) -> int:
    shared = len(terms & other)
    return shared + (shared > 1 and _reverses(terms, other))


def _denies(clause: _Clause, other: _Clause, sentence: str) -> bool:
    """Whether `clause` negates what `other`, a part of `sentence`, plainly affirms."""
    denial = _DENIAL.search(clause.text)
    denies_more = len(_DENIAL.findall(clause.text)) > len(_DENIAL.findall(other.text))
    if not (denial and denies_more) or _CONDITION.search(f"{clause.text} {other.text}"):
        return False
    before, after = clause.text[: denial.start()], clause.text[denial.end() :]
    if set(_ANY_NEGATIVE.findall(sentence)).difference(_ANY_NEGATIVE.findall(f"{before} {after}")):
        return False
    # "Gift cards are not refundable" says nothing against "shoes are refundable".
    subject, denied = words.terms(before)[-2:], words.terms(after)[: 3 if after.isascii() else 1]
    same_subject = not subject or not other.terms.isdisjoint(subject)
    return bool(denied) and same_subject and other.terms.issuperset(denied)


def _reverses(terms: set[str], other: set[str]) -> bool:
    for term in terms - other:
        opposites, alike = words.OPPOSITES.get(term, set()), words.SAME_SIDE.get(term, set())
        if opposites & other and not opposites & terms and not alike & other:
            return True
    return False


def _recounts(clause: _Clause, other: _Clause, around: str, related: Sequence[str]) -> bool:
    """Whether `clause` puts a figure from elsewhere in the place of the one that `other` gives."""
    claimed = [q for q in find_quantities(clause.text) if not q.casual]
    if len(claimed) != 1:
        return False  # rows of figures are too alike to tell apart by their words
    kept = Quantities(claimed)
    replaced = {q.kind for q in find_quantities(other.text) if not q.casual and q not in kept}
    if claimed[0].kind not in replaced:
        return False
    # One subject may have two figures, such as a price and a reduced price.
    same = [each for each in related if clause.terms & other.terms <= set(words.terms(each))]
    return claimed[0] not in Quantities(find_quantities(" ".join([around, *same])))
