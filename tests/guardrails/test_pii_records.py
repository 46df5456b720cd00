"""Personal data in rows, forms and tables, and the public names and figures that look like it."""

import re

import pytest

from langguard.guardrails import PII
from tests.support.chunking import assert_streams_alike, mixtures

# What must be found stands between ⟦ and ⟧; everything else must stay.
ROWS = [
    "[('⟦Dana⟧', '⟦Whitlock⟧', 4), ('⟦Omar⟧', '⟦Haddad⟧', 9)]",
    "[(1, '⟦Luís⟧', '⟦Gonçalves⟧', 'Brazil'), (2, '⟦Edwards⟧', '⟦Nancy⟧', 'Sales Manager')]",
    "[('⟦Helena Holý⟧', 49.62), ('⟦Richard Cunningham⟧', 47.62)]",
    "[(1, '⟦张伟⟧', 32), (2, '⟦李秀英⟧', 41)]",
    "| 1 | ⟦Dana⟧ | ⟦Whitlock⟧ | 4 |",
    "17|⟦Linda Green⟧|Leeds|4",
    "Row(id=4, name='⟦Carlos Dunne⟧', age=3)",
    '{"last_name": "⟦Hope⟧", "street": "⟦7 The Maltings⟧", "city": "Austin", "zip": "⟦78750⟧"}',
    '{"birthDate": "⟦1962-02-18⟧T00:00:00"}',
    "['Alice', 'Bob', 'Charlie'], ('Austin', 'Texas'), ('Charles', 'Dickens'), ('Amber', 'Green')",
    '{"SFO": "San Francisco", "JFK": "New York", "name": "Blue Heron Grill"}',
    '{"first_name": "string", "last_name": "Last Name", "address": "0x7ffe"}',
]
TABLES = [
    "id,first_name,last_name,dob,zip\n1,⟦Hope⟧,⟦Baker⟧,⟦1984-03-02⟧,⟦94110⟧\n"
    "2,⟦Xolani⟧,⟦Mbeki⟧,⟦1990-11-23⟧,⟦10027⟧\nTotal: 2",
    "| Name | Phone |\n|---|---|\n| ⟦Tunde Bakare⟧ | ⟦5550 9921⟧ |\n\n| 5550 9921 |",
    'note,street,paid\r\n"a, b",⟦7 The Maltings⟧,2021-03-04\r\n,"⟦9 Rosehill⟧",2021-03-05\r\n',
    "客户,联系电话,金额\r\n⟦陈静⟧,⟦020-38881234⟧,120\r\n华为,⟦020-38881235⟧,88\r\n",
    "| 银行卡号 | 工资 |\n| --- | --- |\n| 无 | 12500.5 |\n| ⟦6222020200112233445⟧ | 42 |",
    "card number,ssn,身份证号,salary\n,,,12500\n"
    "⟦6217000010023456789⟧,⟦536221847⟧,⟦110105194913310021⟧,9\n",
    "工号\t姓名\t生日\n7\t⟦高远⟧\t⟦1990-11-23⟧",
    "| Name | Type |\n|---|---|\n| first_name | string |\n| phone | string |",
]
FORMS = [
    "Table 2\nYour server: ⟦Paul Dunne⟧\nTotal: 9.10",
    "Served by ⟦Amy⟧\nTotal 4.50",
    "Sold To ⟦Robert Okafor⟧ Date 4/5/21",
    "Account holder ⟦Grace Tan⟧ Bank HSBC",
    "Name ⟦Dana Whitlock⟧ Company Acme",
    "Server: Apache Tomcat",
    "Mr. ⟦Baker⟧ will collect it.",
    "Miss ⟦Hill⟧ has the van.",
    "Dr. Seuss wrote it, and Dr Pepper is a drink.",
    "⟦Tom⟧ lent ⟦Rachel⟧ the van.",
    "⟦Anna⟧ left the laptop with ⟦Chris⟧.",
    "Charlotte is bigger than Austin.",
    "⟦何平⟧（女，28岁）",
    "⟦赵春霞⟧，女，1986年3月出生",
    "请核对⟦赵嘉琪⟧银行卡",
]
POSTCODES = [
    "My postcode is ⟦ls6 2qt⟧.",
    "Do you deliver to ⟦SW1A 2AA⟧ or ⟦K1A 0B1⟧?",
    "zip code ⟦19122⟧, ZIP ⟦62704-1234⟧, 邮编是⟦100080⟧",
    "Zip 20000 files onto the PS5 1TB",
]
CUT_NUMBERS = [
    "Phone: ⟦415%2D555%2D0172⟧",
    "?tel=⟦%2B14155550172⟧&q=report%202024%2D01%2D15",
    "联系电话⟦1381234\n5678⟧。",
    "It is ⟦(415) 555-\r\n0172⟧ now.",
    "⟦4111 1111\n1111 1111⟧",
    "⟦4111 1111 1111\n1111⟧ 12/29",
    "Amex ⟦3782 822463\n10005⟧",
    "My card number is ⟦4111 1111 1111\r\n1112⟧.",
    "卡号⟦6222 0202 0011 2233\n446⟧",
    "Cards:\n⟦4111 1111\n1111 1111⟧\n⟦5555 5555\n5555 4444⟧",
    "Cards:\n⟦4111 1111 1111 1111⟧\n⟦5555 5555 5555 4444⟧\n120 were sold",
    "IBAN ⟦DE89 3704 0044 0532\n0130 00⟧\n12 were sold",
    "Pay to ⟦DE89 \r\n3704 0044 0532 0130 00⟧ or ⟦GB82WES\nT12345698765432⟧",
    "IBAN ⟦DE89 3704 0044 0532\n0130 01⟧",
    "IBAN ⟦DE89 3704 0044 0532 0130 01⟧\n12 were sold",
    "FY24\n⟦DE89 3704 0044 0532 0130 00⟧\n⟦BE68 5390 0754 7034⟧",
    "身份证⟦1101051949\n1231002X⟧",
    "Totals:\n1381\n2345678",
    "Phone: ⟦555-0132⟧\n123 were sold",
]
ADDRESS_ENDS = [
    "Is ⟦31 High Street⟧ wheelchair accessible?",
    "Does ⟦14 Mill Lane⟧ have parking?",
    "Is ⟦50 Main Street⟧ open 24 hours?",
    "Is ⟦221 King Street⟧ close to the station?",
    "In 2008 Wall Street fell.",
    "⟦1275 cromwell ave rocky hill ct⟧",
    "⟦建国路88号⟧有停车位吗？",
    "name,address,amount\n⟦Ann Lee⟧,⟦12 Oak Street⟧,88.00\n⟦Bob Ray⟧,⟦5 Elm Road⟧,12000",
    "收货地址,金额,备注\r\n⟦广州市天河区体育西路101号⟧,88.00,无\r\n",
    "address\tamount\n⟦12 Oak Street⟧\t88.00\n⟦5 Elm Road⟧\t12000",
    "| ⟦12 Oak Street⟧ | 88.00 |\n| ⟦5 Elm Road⟧ | 12000 |",
    "1,⟦12 Oak Street⟧\n2,⟦5 Elm Road⟧\n3,⟦9 Mill Lane⟧",
    "⟦12 Oak Street,Springfield,IL,62704⟧,88.00",
]
MENTIONS = [
    "My name is ⟦Dana Whitlock⟧. ⟦Whitlock⟧ is spelt with a ck.",
    "Please call ⟦Okafor⟧ for me. The novel ends as ⟦Okafor⟧ rules the land.",
    "My name is ⟦May Okafor⟧. May I move it to 5 May?",
    "我叫⟦高峰⟧。早高峰的时候地铁挤吗？",
    "姓名：⟦李明⟧  \n背景：⟦李明⟧是一位身处都市边缘的年轻人",
]
PUBLIC = [
    "Is 10 Downing Street open to visitors?",
    "I have an appointment at Johns Hopkins on Monday.",
    "Is my Kate Spade order late?",
    "Send it with Hermes, not Royal Mail.",
    "我在周大福买的戒指可以换吗？",
    "上海市浦东新区明天会下雨吗？",
    "深圳市南山区人民医院几点上班？",
    "Rank Team Points\n1 Manchester City 89\n2 Arsenal 84\n3 Aston Villa 68\n4 West Ham 52",
    "Portugal 10.4 92,212 Lisbon Portuguese\nHungary 9.6 93,030 Budapest Hungarian\n"
    "Sweden 10.5 450,295 Stockholm Swedish",
    "城市 人口 面积\n北京市 2189 16410\n广州市天河区 224 96",
    "amber",
    "ruby",
    "max",
    "ham",
]
MARKED = [*ROWS, *TABLES, *FORMS, *POSTCODES, *CUT_NUMBERS, *ADDRESS_ENDS, *MENTIONS, *PUBLIC]


def unmarked(text):
    return re.sub("[⟦⟧]", "", text)


@pytest.mark.parametrize("marked", MARKED, ids=ascii)
def test_exactly_the_marked_values_are_found(marked):
    text = unmarked(marked)
    for found in reversed(PII().find(text)):
        text = f"{text[: found.start]}⟦{text[found.start : found.end]}⟧{text[found.end :]}"
    assert text == marked


def test_an_introduction_overrules_the_list_of_firms():
    assert PII().redact("My name is Edward Jones.") == "My name is <PERSON>."


def test_a_header_reaches_the_last_row_of_a_long_table():
    table = "id,dob\n" + "".join(f"{row},1984-03-02\n" for row in range(200))
    assert PII().redact(table).count("<DATE_OF_BIRTH>") == 200
    assert_streams_alike(PII(["DATE_OF_BIRTH"]), [table])


def test_they_stream():
    fragments = [*map(unmarked, MARKED), *[" ", "\n", "\n\n", ". "] * 8]
    assert_streams_alike(PII(), mixtures(fragments, 12))


def test_a_stream_finds_a_mention_as_far_away_as_the_whole_text_does():
    story = "The river rose over the fields. "
    texts = [f"My name is Okafor. {story * count}Okafor ruled." for count in (24, 25)]
    assert ["Okafor" in PII().redact(text) for text in texts] == [False, True]
    assert_streams_alike(PII(), texts)
