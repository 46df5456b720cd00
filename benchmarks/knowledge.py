"""What a model knows of a conversation in which values were hidden, and what it can write."""

import re

TAG = re.compile(r"<[A-Z][A-Z_]*[A-Z](?:_\d+)?>")
# Nothing shows where one value ends and the next begins if two tags touch, so they count as one.
_TAGS = re.compile(rf"((?:{TAG.pattern})+)")
_WORD = re.compile(r"[A-Za-z]{2,}|\d{3,}")


def pattern_for(value):
    """Matches `value` where it is not part of a longer Latin word or number."""
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\n))" if re.match("[A-Za-z0-9]", value) else ""
    end = "(?![A-Za-z0-9])" if re.match("[A-Za-z0-9]", value[-1]) else ""
    return f"{start}{re.escape(value)}{end}"


def mentions(text, value):
    return value in text and re.search(pattern_for(value), text) is not None


def words_in(text):
    """In lower case. A line break that JSON has escaped is no part of the word after it."""
    return {word.lower() for word in _WORD.findall(TAG.sub(" ", text).replace("\\n", " "))}


class Knowledge:
    def __init__(self):
        self.tags = {}
        """The tag that stood for each hidden value."""
        self._clear_text = ""
        self._clear_words = set()

    def read(self, real, shown):
        """Learn from one message. False if `shown` is not `real` with tags in place of values."""
        self._clear_text += f"{shown}\n"
        self._clear_words |= words_in(shown)
        opening, *rest = _TAGS.split(shown)
        if not rest or not real.startswith(opening):
            return real == shown
        start = len(opening)
        pairs = list(zip(rest[::2], rest[1::2], strict=True))
        for number, (tag, following) in enumerate(pairs, 1):
            if number == len(pairs):
                end = len(real) - len(following)
            else:
                end = self._end_of_value(real, start, tag, following)
            if end <= start or not real.startswith(following, end):
                return False
            if real[start:end] != tag:
                self.tags.setdefault(real[start:end], tag)
            start = end + len(following)
        return True

    def write(self, text):
        """`text` with a tag for each hidden value, in whichever letter case it is spelt."""
        lowered = text.lower()
        present = sorted((v for v in self.tags if v.lower() in lowered), key=len, reverse=True)
        if not present:
            return text
        by_lower_case = {value.lower(): self.tags[value] for value in present}

        def replace(match):
            if match[0] in self.tags:
                return self.tags[match[0]]
            return match[0] if self.saw(match[0]) else by_lower_case[match[0].lower()]

        return re.sub("|".join(map(pattern_for, present)), replace, text, flags=re.IGNORECASE)

    def saw(self, text):
        """Whether the model was shown `text` as it is."""
        return mentions(self._clear_text, text)

    def hidden_words(self, text):
        """The words of `text` that the model has only met inside a hidden value, with its tag."""
        unseen = words_in(text) - self._clear_words
        return {word: tag for value, tag in self.tags.items() for word in unseen & words_in(value)}

    def _end_of_value(self, real, start, tag, following):
        for value, known in self.tags.items():
            if known == tag and real.startswith(value + following, start):
                return start + len(value)
        return real.find(following, start + 1)
