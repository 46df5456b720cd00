"""Decides which sentences a Chinese model reads, and corrects what it reports."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.chinese_names import LIKELY_NAME, SURNAME
from langguard.detectors.pii.lexicon import COMMON_SURNAMES, GIVEN_CHARACTERS, NOT_CHINESE_NAMES
from langguard.detectors.pii.ner.models import Reading
from langguard.detectors.pii.rules import HAN, LABELLED, SHAPED
from langguard.findings import Finding

_TRANSLITERATED = (
    "[阿埃艾爱安奥巴邦保鲍贝本比彼宾波伯博布查达戴丹德迪蒂丁东杜顿多厄恩尔法菲斐芬夫弗福盖冈戈哥格贡古"
    "哈海汉赫亨华霍基吉加贾杰捷金卡凯坎康柯科克肯库奎拉莱赖兰朗劳勒雷蕾黎里利莉丽廉列林琳隆卢鲁路伦罗"
    "洛马玛迈麦曼梅门蒙米密明摩莫墨姆穆纳娜奈内尼妮涅宁纽努诺欧帕潘佩彭皮珀普奇齐乔切琼丘萨塞赛桑瑟森"
    "沙莎舍圣施什史斯丝松苏索塔泰坦汤特提图托瓦威韦维温文沃乌伍西希锡夏肖谢辛逊雅亚耶伊因尤约泽扎詹兹]"
)
_CITIES = (
    "北京|上海|天津|重庆|香港|澳门|台[湾北]|深圳|成都|武汉|西安|南[京昌宁通]|长[沙春]|青岛|厦门|大连|沈阳"
    "|哈尔滨|昆明|合肥|济南|宁波|无锡|东莞|佛山|太原|石家庄|贵阳|洛阳|桂林|三亚|珠海|拉萨|乌鲁木齐"
    "|[广山][东西]|[河湖][南北]|[云海]南|江[苏西]|浙江|福建|安徽|四川|陕西|甘肃|青海|辽宁|吉林|黑龙江"
    "|内蒙古|新疆|西藏|宁夏|海淀|朝阳|浦东|日本|东京|大阪|首尔|曼谷|纽约|印度|越南|新加坡|[欧亚非美]洲"
)
_PERSON = re.compile(
    f"{SURNAME}[{HAN}]{{1,2}}|[小阿老](?:{SURNAME}|[{GIVEN_CHARACTERS}])"
    f"|{_TRANSLITERATED}{{2,}}|[{HAN}]+(?:·[{HAN}]+)+"
)
_PLACE = re.compile(
    f"(?:{_CITIES})[{HAN}]*|[{HAN}]+(?:[省市区县镇乡村州国路街岛]|大道|广场|机场)"
    f"|{_TRANSLITERATED}{{2,}}"
)
_SIGN = re.compile(
    f"{SURNAME}[{GIVEN_CHARACTERS}]|[{COMMON_SURNAMES}小阿老·省市区县镇乡村州国路街岛]"
    f"|{_TRANSLITERATED}{{2}}|{_CITIES}"
)
_COMMON_SURNAME = re.compile(f"[{COMMON_SURNAMES}欧司上诸]")
# Surnames that are far more often part of a word.
_AMBIGUOUS = "于方任余高金石白万段江程叶田林马周何曾许龙雷史毛严孔钱"


class Editor:
    def prepare(self, sentence: str) -> str | None:
        return sentence if _SIGN.search(sentence) else None

    def review(self, sentence: str, reading: Reading) -> Iterator[Finding]:
        for start, end, entity, _ in reading.entities:
            if (
                entity not in ("PERSON", "LOCATION")
                or (entity == "LOCATION" and _PLACE.fullmatch(sentence, start, end))
                or (entity == "PERSON" and _PERSON.fullmatch(sentence, start, end))
            ):
                yield Finding(start, end, entity, LABELLED)
        boundaries = {*reading.word_starts, len(sentence)}
        for surname in _COMMON_SURNAME.finditer(sentence):
            name = LIKELY_NAME.match(sentence, surname.start())
            if not name or name[0] in NOT_CHINESE_NAMES:
                continue
            clean_edges = sum(
                edge in boundaries or sentence[edge].isspace() for edge in name.span()
            )
            doubtful = name[0][0] in _AMBIGUOUS and (
                len(name[0]) == 2 or name[0][0] == "于" or name[0][:2] in NOT_CHINESE_NAMES
            )
            if clean_edges > doubtful:
                yield Finding(*name.span(), "PERSON", SHAPED)
