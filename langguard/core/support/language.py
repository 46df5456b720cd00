"""Words for an end user, in the language that they wrote in."""

import re

_KANA = re.compile("[\u3040-\u30ff]")


def is_chinese(text: str) -> bool:
    sample = text[:2_000]
    return bool(re.search("[\u4e00-\u9fff]", sample)) and not _KANA.search(sample)


def in_language_of(text: str, english: str, chinese: str) -> str:
    return chinese if is_chinese(text) else english
