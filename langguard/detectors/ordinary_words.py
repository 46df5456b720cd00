"""Tell a name that is also an ordinary word, such as May or 高峰, from that word."""

import re

_ENGLISH = frozenset(
    """
    April Art August Autumn Baker Ball Banks Bar Bell Best Bill Bird Bishop Black Blue Bond Book
    Booth Bridge Brown Buck Bush Can Carol Case Cash Chance Chase Chip Church Clay Cliff Close Cook
    Cross Crystal Daisy Dale Dawn Day Dean Do Don Drew Early East Faith Field Fish Flowers Ford
    Fox Frank Free Gene Gold Good Grace Grant Gray Green Grey Guy Hall Hand Harmony He Head Heather
    High Hill Holly Hope House Hunt Hunter Iris Ivy Jack Jade January Job Joy June Just Key King
    Knight Lake Lane Law Lily Line Link Little Long Love Low Major Man March Mark Marsh Mason Max
    May Mercy Miles Moon More My New No North Olive Page Park Pat Pay Pearl Penny Pool Post Power
    Price Prince Ray Read Reed Rice Rich Ring River Rob Rock Rose Ruby Rush Sage Sandy Sharp Short
    Sky Small Snow So Song South Spring Star Stone Storm Street Strong Sue Summer Sun Sunday Swift
    Test To Violet Wade Wall Ward Waters Way Weeks Wells West White Will Winter Wise Wolf Wood
    Woods You Young
    """.split()  # noqa: SIM905
)
_MONTHS = frozenset({"January", "March", "April", "May", "June", "August"})
_HAN = re.compile(r"[\u4e00-\u9fff]")
_STARTS_A_SENTENCE = re.compile(r"(?:\A|[.!?:\n\"“])\s*\Z")
_AFTER_A_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof)\.\s*\Z")
_A_PERSON_ACTS = re.compile(r" (?:is|was|has|had|will|and|said|says|asked|wants|needs|called)\b")
_BEFORE_A_MONTH = re.compile(r"(?:\d(?:st|nd|rd|th)?(?: of)?|\b(?:in|since|until|next|last)) \Z")
_CHINESE_TITLE = re.compile(r"先生|女士|小姐|老师|经理|同学|医生|总")
_CONTEXT = 12


def is_ordinary_word(name: str) -> bool:
    if name.isascii():
        return name.title() in _ENGLISH
    if not _HAN.match(name):
        return False
    from langguard.detectors.vocabulary import load_vocabulary  # which loads NumPy

    # The vocabulary has a piece of its own for each common word, and for no private person's name.
    tokenizer = load_vocabulary().tokenizer
    return tokenizer.piece_to_id(name) != tokenizer.unk_id()


def is_used_as_a_name(text: str, start: int, end: int, *, likely: bool) -> bool:
    """Whether `text[start:end]`, which is both a name and a word, stands for the person.

    Args:
        likely: Take it for the name where Chinese gives no sign either way.
    """
    before = text[max(0, start - _CONTEXT) : start]
    after = text[end : end + _CONTEXT]
    if not text[start:end].isascii():
        stands_alone = not (_HAN.match(before[-1:]) or _HAN.match(after))
        return likely or stands_alone or bool(_CHINESE_TITLE.match(after))
    if text[start:end] in _MONTHS and (_BEFORE_A_MONTH.search(before) or re.match(r" \d", after)):
        return False
    if _STARTS_A_SENTENCE.search(before) and not _AFTER_A_TITLE.search(before):
        return not re.match(r" \w", after) or bool(_A_PERSON_ACTS.match(after))
    return True
