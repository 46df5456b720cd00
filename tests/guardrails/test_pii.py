import pickle
import subprocess
import sys

import pytest

from langguard.core.request import Request
from langguard.guardrails import PII

# What must be found stands between ⟦ and ⟧; everything else must stay.
FOUND = {
    "EMAIL_ADDRESS": [
        "请联系⟦kim@example.com⟧谢谢",
        "Write to ⟦kim.o'neil+news@mail.example.co.uk⟧.",
        '{"email": "⟦kim@example.com⟧", "n": 1}',
        "'⟦kim@example.com⟧' or _⟦lee@example.org⟧_ or <⟦jo@example.dev⟧>",
        "https://example.com/signup?email=⟦kim%40example.com⟧&ref=1",
        "邮箱：⟦ｋｉｍ＠ｅｘａｍｐｌｅ．ｃｏｍ⟧，谢谢！",
        "⟦ki\u200bm@exam\u200dple.com⟧",
        "⟦13812345678@qq.com⟧",
        "⟦josé@example.es⟧, ⟦kim@corp.internal⟧, ⟦kim@gmail.con⟧",
        "\ud800⟦kim@example.com⟧\udfff",
    ],
    "PHONE_NUMBER": [
        "⟦(415) 555-0132⟧, ⟦415.555.0132⟧, ⟦1-415-555-0132⟧ or ⟦415 555 0132⟧",
        "Try ⟦+1 415 555 0132 ext. 12⟧ or ⟦415-555-0132x7⟧.",
        "⟦+44 (0)20 7946 0958⟧ / ⟦020 7946 0958⟧ / ⟦+33 6 12 34 56 78⟧",
        "⟦+14155550132⟧ ⟦+442079460958⟧",
        "⟦+1 415 555 0132⟧ 24 hours a day",
        "⟦415-555-0132⟧ ⟦415-555-0133⟧",
        "It is ⟦07911123456⟧ or ⟦98765 43210⟧ (⟦030/12345678⟧).",
        "⟦415\u2011555\u20110132⟧ and ⟦+49\u00a030\u00a012345678⟧",
        '{"home_phone": "⟦4155550132⟧", "cellPhone": ⟦4155550133⟧}',
        "**Phone:** ⟦555 0132⟧",
        "Call me on ⟦9472 7916⟧ about order 12345678.",
        "⟦416 60 039⟧ (office)",
        "In case ⟦415-555-0132⟧ is busy. 查一下订单，⟦13812345678⟧",
        "A7,⟦415-555-0132⟧,42",
        "手机⟦13812345678⟧，或⟦+86 138-1234-5678⟧。",
        "打⟦１３８１２３４５６７８⟧。座机⟦010-62345678转123⟧、⟦（0755）8234 5678⟧",
        "vx⟦13812345678⟧ ⟦13912345678⟧haha",
        "⟦138\u200b1234\u200b5678⟧",
        "1. ⟦13812345678⟧ 2、⟦13912345678⟧",
        "客服⟦400-820-8820⟧",
        "1.⟦138-1234-5678⟧\n2.⟦010-62345678⟧\n手机 ⟦1381 2345 678⟧",
        "⟦+49 64.270 7284⟧, ⟦01632.960983⟧, ⟦(415).5550132⟧ or ⟦8 (495) 555-0132⟧",
        "Teléfono: ⟦912345678⟧. RSVP to ⟦5550 0132⟧",
    ],
    "CREDIT_CARD": [
        "⟦378282246310005⟧",
        "⟦4222222222222⟧ and ⟦6205500000000000004⟧",
        "⟦4111 1111 1111 1111⟧ 12/29 123",
        "⟦4111-1111-1111-1111⟧, ⟦3782 822463 10005⟧, ⟦2223003122003222⟧",
        "My card number is ⟦4111 1111 1111 1112⟧.",
        "卡号⟦6222 0212 3456 7890 123⟧。",
        "I paid for the order. ⟦4111 1111 1111 1111⟧ is the one.",
        "cc: ⟦5020-3100-1782⟧",
        "The card that I used is ⟦0742 9648 3763 6780⟧",
        "Pay order 1234 with card ⟦4111111111111111⟧",
    ],
    "IBAN_CODE": [
        "⟦DE89 3704 0044 0532 0130 00⟧ then ⟦GB82WEST12345698765432⟧",
        "⟦BE68 5390 0754 7034⟧ from here",
        "账户⟦gb82west12345698765432⟧。",
        "IBAN: ⟦DE89 3704 0044 0532 0130 01⟧ please",
    ],
    "US_SSN": [
        "⟦536-22-1847⟧ or ⟦536 22 1847⟧",
        "My SSN is ⟦123456789⟧.",
        "Social Security number: ⟦000-12-3456⟧",
    ],
    "IP_ADDRESS": [
        "Blocked ⟦93.184.216.34⟧:443 and ⟦8.8.8.8⟧.",
        "from ⟦d23:c3ac:10a5:87b7:b9e6:6487:4011:8dc4⟧.",
        "来自⟦93.184.216.34⟧的请求",
        "[⟦2606:2800:220:1:248:1893:25c8:1946⟧]:80, ⟦2a00:1450::200e⟧.",
    ],
    "CN_RESIDENT_ID": [
        "他的是⟦11010519491231002X⟧，对吗？",
        "身份证⟦110105 19491231 002x⟧。",
        "身份证号：⟦110105194912310021⟧",
        "身份证号码是⟦11010519491331002⟧",
        "身份证⟦110105491231002⟧",
        "⟦1101 0519 4912 3100 2x⟧，⟦110 105 19491231 002X⟧",
    ],
    "PERSON": [
        "My name is ⟦Kim Lee⟧ and I need help.",
        "hi, my name is ⟦kim lee⟧ and i need help",
        "My name is Dr. ⟦Ana M. de la Cruz⟧. Please help.",
        "Name: ⟦Arata, Kenji⟧\nMy name is ⟦Kim Lee⟧: hello",
        "My name is ⟦Kim⟧ I need help",
        "**Name:** ⟦Toshimi Arata⟧\n**Age:** 30",
        "Full name: ⟦Seán O'Neil-Smith⟧ Phone: none",
        '{"name": "⟦Kim Lee⟧", "last_name": "⟦Arata⟧"}',
        "I'm ⟦Sarah⟧, and this is ⟦Tom Baker⟧'s account.",
        "Kind regards,\n⟦Priya Nair⟧ Sales Manager",
        "Customer name: ⟦Wei He⟧, cardholder: ⟦Toshimi Page⟧",
        "<CustomerName>⟦Toshimi Arata⟧</CustomerName>",
        "| Name | ⟦Kim Lee⟧ |",
        "姓名：⟦张三⟧，性别：男",
        "我叫⟦欧阳娜娜⟧，收件人⟦王芳⟧电话稍后给你",
        "患者⟦李建国⟧因头痛就诊",
        "**姓名**：⟦买买提·艾力⟧",
        "Please ask ⟦Sarah Connor⟧ to call me",
        "hi its ⟦john smith⟧",
        "Thanks,\n⟦Sarah Connor⟧",
        "The name is ⟦Nora Pell⟧",
        "⟦Jeff⟧, can you send ⟦Priya⟧'s draft to ⟦Tom Okafor⟧ before Friday?",
        "请帮我查一下⟦王建国⟧的订单",
        "明天让⟦周敏⟧把合同发给⟦李⟧经理",
        "Bonjour, je m'appelle ⟦Claire Dubois⟧.",
        "Hola, me llamo ⟦Lucía Fernández⟧ y necesito ayuda.",
    ],
    "LOCATION": [
        "Ship to: ⟦12 Main St., Apt 4B, Springfield, IL 62704⟧. Thanks!",
        "Address:\n⟦221B Baker Street\nLondon NW1 6XE⟧\nPlease ring twice.",
        "I live at ⟦42 elm street⟧ with my dog.",
        "My address is ⟦Hauptstraße 5, 10115 Berlin⟧, if you need it.",
        '{"address": "⟦12 Main St⟧", "n": 1}',
        "Please send it to ⟦P.O. Box 104, Portland, OR 97201⟧ by Friday.",
        "<Address>⟦12 Main St⟧</Address>\n| Address | ⟦3 Elm Road⟧ |",
        "收货地址：⟦北京市朝阳区建国路88号3栋2单元501室⟧，谢谢",
        "我住在⟦上海市浦东新区世纪大道100号⟧附近",
        "my address is ⟦221b baker street, london nw1 6xe⟧",
        "My address is ⟦418 20th Street⟧.",
        "The parcel went to ⟦77 W Wacker Dr, Suite 400, Chicago, IL 60601-1604⟧ by mistake.",
        "地址是在⟦北京顺义区望泉北街7号⟧",
        "⟦广东省深圳市南山区粤海街道科苑路15号科兴科学园B栋1203⟧，谢谢",
    ],
}

ORDINARY = [
    "版本号 20240101123，端口 8080",
    "Order number 4111111111111111 shipped; tracking 415-555-0132, invoice INV-2024-5550132.",
    "订单号13812345678，快递单号SF13812345678",
    "Upgrade to version 4.2.10.1, pkg==2.31.0.6 or Chrome/120.0.6099.71; see 3.1.2.4.",
    "Bind 127.0.0.1:8080, 0.0.0.0, 10.1.2.3, 192.168.1.1, 255.255.255.0, ::1 or fe80::1.",
    "At 2024-01-15 10:30:00 (1705314600, 1705314600123 ms, 1705314600123456 µs), 15.01.2024.",
    "From 1990-2020 it rose from 1,234,567 to 12 345 678, or 0.010–0.015 a day.",
    "pi = 3.14159265358979, x = 0.4111111111111111, max = 2147483647 + 4294967296",
    "commit 3f2a13812345678b9c, id 550e8400-e29b-41d4-a716-446655440000",
    "md5 de41d8cd98f00b204e9800998ecf8427",
    "Call 1000000 times. Contact us 0900-1700. The mobile market grew by 12 345 678 units.",
    "ISBN 978-0-306-40615-7, lot 62704-1234, rows 1 2 3 4 5 6 7 8 9 10",
    "npm i react@18.2.0; git clone git@github.com:a/b.git; icon@2x.png; y = x@w.transpose(0, 1)",
    "postgres://app:hunter@db.example.com/app and ssh root@example.com",
    "face::add(1) at 12:30:45, MAC 00:1a:2b:3c:4d:5e",
    '{"name": "get_weather"} {"name": "Blue Widget"} name: Build Docker Image',
    "<name>Maven Central</name> <Name>Test Project</Name>",
    "| Name | Date Of Birth | Address | Age |",
    "It moved by +12 345 678.50, from 1.13812345678. The call had id=5551234567",
    "File Name: Annual Summary\nName: Test Project",
    "My name is not on the list. My name is spelled wrong. I'm Canadian. This is Python.",
    "The IP address is 10.0.0.1, the memory address: 0x7ffe, and we moved to Python 3 in May.",
    "I live in 2 places. Send it to 3 people on the way.",
    "姓名：必填。用户高兴，客户关系良好，我叫了外卖，IP地址通过路由器分配。",
    "<EMAIL_ADDRESS>, <PERSON_1>, <SECRET_3fa2b1c4d5e6>, **** and <PHONE_NUMBER> 1234567",
    "081203 141522 417 INFO dfs.DataNode: Receiving block blk_-4111111111111111",
    "03-17 16:13:47.012  2626 23469 I Manager: at 07:49:01.981912 2013 [tid 140123079128832]",
    "1386544084.000 3 10.74.125.200 TCP_DENIED rhost=061092085098.example.com",
    "MA 01103-2217",
    "Meine Bestellnummer ist 0301234567. Mon numéro de commande est 0612345678.",
    "h = weights@inputs.to(device)",
    "Who was Marie Curie? Summarize Barack Obama's policy on trade with Japan.",
    "Harry Potter was written by J.K. Rowling, who lives in Edinburgh.",
    "Once upon a time, a girl named Lily lived by the sea. One day, Lily found a shell.",
    "Use Dijkstra's algorithm, then deploy with Jenkins, Django and Kafka.",
    "李白是唐代著名诗人。介绍一下周杰伦的歌。",
    "",
]


def values(pii, text):
    return [text[found.start : found.end] for found in pii.find(text)]


def assert_exactly_replaced(entity, marked):
    first, *rest = marked.split("⟦")
    expected = first + "".join(f"<{entity}>{part.partition('⟧')[2]}" for part in rest)
    text, pii = marked.replace("⟦", "").replace("⟧", ""), PII()
    parts, position = [], 0
    for found in pii.find(text):
        parts += text[position : found.start], f"<{found.entity}>"
        position = found.end
    assert "".join([*parts, text[position:]]) == expected


@pytest.mark.parametrize(
    ("entity", "marked"),
    [(entity, marked) for entity, texts in FOUND.items() for marked in texts],
    ids=ascii,
)
def test_exactly_the_value_is_replaced(entity, marked):
    assert_exactly_replaced(entity, marked)


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_ordinary_text_stays(text):
    assert values(PII(), text) == []


def test_numbers_in_one_run_are_told_apart():
    text = "138 1234 5678/11010519491231002X 4111111111111111 536-22-1847"
    assert PII().redact(text) == "<PHONE_NUMBER>/<CN_RESIDENT_ID> <CREDIT_CARD> <US_SSN>"


def test_an_address_stops_where_a_phone_number_starts():
    text = "Ship to: Kim Lee, 12 Main St, Springfield, 415-555-0132"
    assert PII().redact(text) == "Ship to: <PERSON>, <LOCATION>, <PHONE_NUMBER>"


def test_chinese_delivery_details():
    text = "收货信息：张伟 13912345678 浙江省杭州市西湖区文三路90号"
    assert PII().redact(text) == "收货信息：<PERSON> <PHONE_NUMBER> <LOCATION>"


def test_an_order_line_keeps_its_number():
    text = "202603150000417，周敏，13917264408，浙江省 杭州市 西湖区 文三路218号"
    assert PII().redact(text) == "202603150000417，<PERSON>，<PHONE_NUMBER>，<LOCATION>"


def test_a_german_introduction():
    text = "Ich heiße Anna Müller und wohne in der Hauptstraße 5, 10115 Berlin"
    assert PII().redact(text) == "Ich heiße <PERSON> und wohne in der <LOCATION>"


def test_validate_rewrites():
    assert PII().validate(Request(text="kim@example.com")).text == "<EMAIL_ADDRESS>"


def test_entities_limit_what_is_found():
    text = "My name is Kim Lee: kim@example.com, 415-555-0132, 4111111111111111"
    assert values(PII(["PHONE_NUMBER"]), text) == ["415-555-0132"]


def test_allow_ignores_case_and_spacing_and_takes_wildcards():
    pii = PII(allow=["Help@example.com", "*@example.org", "(800) 555-0100"])
    text = (
        "help@example.com 13812345678@example.org 800.555.0100 a@example.org.uk xhelp@example.com"
    )
    assert values(pii, text) == ["a@example.org.uk", "xhelp@example.com"]


def test_threshold_moves_between_certain_and_possible():
    text = "card 4111111111111111, card 4111111111111112.\n\nAlso 4155550132"
    assert [len(PII(threshold=t).find(text)) for t in (0.9, 0.4, 0.3)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"entities": ["EMAIL"]}, ValueError, "did you mean EMAIL_ADDRESS"),
        ({"entities": []}, ValueError, "nothing would be found"),
        ({"entities": "US_SSN"}, TypeError, "takes a list"),
        ({"entities": ["ORGANIZATION"]}, ValueError, "names=True"),
        ({"allow": "a@example.com"}, TypeError, "takes a list"),
        ({"strategy": {"EMAIL": "block"}}, ValueError, "not among"),
        ({"threshold": 40}, ValueError, "from 0 to 1"),
        ({"recognizers": [print]}, TypeError, "EntityRecognizer"),
        ({"analyzer": "presidio"}, TypeError, "AnalyzerEngine"),
        ({"names": ["en_no_such_model"]}, ImportError, "spacy download en_no_such_model"),
    ],
)
def test_misuse_fails_at_construction(options, error, says):
    with pytest.raises(error, match=says):
        PII(**options)


def test_survives_pickling():
    pii = pickle.loads(pickle.dumps(PII(["EMAIL_ADDRESS", "URL"], allow=["*.org"])))
    assert values(pii, "kim@example.com kim@example.org") == ["kim@example.com"]


def test_the_built_in_entities_import_neither_presidio_nor_spacy():
    text = "Kim Lee: kim@a.io, 4111111111111111, GB82WEST12345698765432, routing 021000021, a.org"
    script = (
        "import sys; from langguard.guardrails import PII;"
        f"assert len(PII([*PII().entities, 'URL', 'MAC_ADDRESS']).find({text!r})) >= 5;"
        "assert not {'spacy', 'presidio_analyzer'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_the_first_request_makes_no_blocking_call():
    script = """
import asyncio, blockbuster
from langguard.guardrails import PII
pii = PII(keep_published=True)
async def main():
    with blockbuster.blockbuster_ctx():
        assert len(pii.find("Ask Kim Lee at kim@example.museum or +44 20 7946 0958")) == 3
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
