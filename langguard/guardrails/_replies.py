"""Words for an end user, in the language that they wrote in."""

from langguard.core.verdict import is_chinese


def in_language_of(text: str, english: str, chinese: str) -> str:
    return chinese if is_chinese(text) else english
