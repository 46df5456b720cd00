"""Presidio's validators, and the libraries behind them, each loaded when first needed.

Importing Presidio imports spaCy, which takes a second or two, and most texts never need it.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from langguard.detectors.pii.rules import HAN

_HAN = re.compile(f"[{HAN}]")
_PHONE_REGIONS = ("US", "GB", "DE", "FR", "IL", "IN", "BR", "CN")
_ID_WEIGHTS = [pow(2, 17 - place, 11) for place in range(17)]


@cache
def _recognizer(name: str) -> Any:
    with warnings.catch_warnings():  # spaCy and NumPy add filters as they load
        from presidio_analyzer import predefined_recognizers

    return getattr(predefined_recognizers, f"{name}Recognizer")()


@cache
def _suffixes() -> frozenset[str]:
    from tldextract import TLDExtract

    # Presidio's own e-mail validator would download this list; the packaged copy will do.
    listed = TLDExtract(suffix_list_urls=(), cache_dir=None).tlds
    return frozenset(suffix.rpartition(".")[2] for suffix in listed)


def preload() -> None:
    _recognizer("CreditCard")
    _suffixes()


def recognize_start(recognizers: Iterable[str], text: str) -> Iterator[tuple[int, float]]:
    """The length and score of each value that `text` starts with, by Presidio's `recognizers`."""
    if not any(map(str.isdigit, text[:8])):
        return
    text = _HAN.sub(" ", text)
    for name in recognizers:
        for result in _recognizer(name).analyze(text, []):
            # Presidio's weakest patterns match almost any word.
            if result.start == 0 and result.score > 0.01 and not text[: result.end].isalpha():
                yield result.end, result.score


def is_top_level_domain(label: str) -> bool:
    return label in ("com", "org", "net", "cn") or label.startswith("xn--") or label in _suffixes()


def is_card(digits: str) -> bool:
    return bool(_recognizer("CreditCard").validate_result(digits))


def is_iban(value: str) -> bool:
    return bool(_recognizer("Iban").validate_result(value.upper()))


def is_ssn(value: str) -> bool:
    return not _recognizer("UsSsn").invalidate_result(value)


def is_resident_id(value: str) -> bool:
    """GB 11643's check character. Presidio has no recognizer for these."""
    total = sum(map(int.__mul__, map(int, value[:17]), _ID_WEIGHTS))
    return "10X98765432"[total % 11] == value[17].upper()


def is_phone(value: str) -> bool:
    """Whether one of Presidio's regions, or China, has this number and writes it in this way."""
    import phonenumbers

    groups = "".join(c if c.isdigit() else " " for c in value).split()
    for region in _PHONE_REGIONS:
        try:
            number = phonenumbers.parse(value, region)
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.RFC3966)
            if value.startswith("0") or groups == written.split("-")[-max(2, len(groups)) :]:
                return True
    return False
