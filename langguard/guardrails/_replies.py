"""Words for an end user, in the language that they wrote in."""

import re

_HAN = re.compile("[\u4e00-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")
_SAMPLE = 2000


def is_chinese(text: str) -> bool:
    return bool(_HAN.search(text, 0, _SAMPLE)) and not _KANA.search(text, 0, _SAMPLE)


def in_language_of(text: str, english: str, chinese: str) -> str:
    return chinese if is_chinese(text) else english
