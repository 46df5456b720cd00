import pytest

from langguard.guardrails import PII
from tests.support.chunking import assert_streams_alike, mixtures

PUBLISHED = [
    "support@acme.com",
    "Customer.Service@acme.co.uk",
    "helpdesk@acme.com",
    "sales-emea@acme.com",
    "no-reply@acme.com",
    "kefu@acme.cn",
    "1-800-555-0199",
    "(888) 555-0142 ext. 12",
    "1-800-123-4567",
    "+18775550142",
    "0800 123 4567",
    "0345 600 0723",
    "+44 808 157 0192",
    "400-820-8820",
    "4008208820",
    "800-810-8888",
    "+49 800 1234567",
    "8.8.8.8",
    "114.114.114.114",
    "2606:4700:4700::1111",
]
PRIVATE = [
    "kim@acme.com",
    "kim.support@acme.com",
    "support+kim.lee@acme.com",
    "sales.li@acme.com",
    "chris@support.acme.com",
    "415-555-0132",
    "18005550199",
    "188 8555 0142",
    "+86 180 0555 0199",
    "07911 123456",
    "020 7946 0958",
    "010-62345678",
    "80055 50199",
    "93.184.216.34",
]
BUSINESSES = [
    "Our nearest shop is at 214 Market Street, San Francisco, CA 94105. Phone: (415) 555-0134.",
    "Visit us at 27 Albion Road, London N16 9PH, or call 020 7946 0958.",
    "Acme Ltd\n12 High Street\nLeeds LS6 2QT\nTel: 0113 496 0123",
    "For customer service, call (415) 555-0134.",
    "The clinic is located at 88 Church Street, Springfield, IL 62704.",
    "Send returns to our warehouse at 9 Dock Road, Liverpool L3 4AX.",
    "Store address: 500 Oak Avenue, Austin, TX 78701\nPhone: 512-555-0188",
    '{"restaurant": "Blue Heron", "address": "912 Harbor Boulevard", "phone": "415-683-2290"}',
    "门店地址：上海市黄浦区南京东路300号，电话021-63221234。",
    "我们公司位于杭州市西湖区文三路90号，客服电话0571-88881234。",
]
PEOPLE = [
    "I live above our shop at 214 Market Street.",
    "Our shop will deliver it to 214 Market Street.",
    "Call us back, my number is (415) 555-0134.",
    "Regards,\nDana Whitlock\nAcme Ltd\n12 High Street\nTel: 0113 496 0123",
    '{"hotel": "Grand", "guest_address": "912 Harbor Boulevard"}',
    '[{"hotel": "Grand"}, {"address": "912 Harbor Boulevard", "phone": "415-683-2290"}]',
    '{"company": "Acme Inc", "phone": "415-683-2290", "name": "Dana Whitlock"}',
    "Our store has you on file at 214 Market Street.",
    "Our office got a complaint. The caller gave 214 Market Street and (415) 555-0134.",
    "门店地址在南边。收货地址：上海市黄浦区南京东路300号",
    "门店地址在南边，找小周13812345678",
]


@pytest.mark.parametrize("text", BUSINESSES, ids=ascii)
def test_a_businesss_own_details_stay_only_when_asked(text):
    assert PII(keep_published=True).redact(text) == text != PII().redact(text)


@pytest.mark.parametrize("text", PEOPLE, ids=ascii)
def test_a_persons_details_beside_a_business_are_hidden(text):
    assert PII(keep_published=True).redact(text) == PII().redact(text) != text


@pytest.mark.parametrize("value", PUBLISHED)
def test_a_published_value_stays_only_when_asked(value):
    text = f"Phone or server: {value}."
    assert PII(keep_published=True).redact(text) == text
    assert value not in PII().redact(text)


@pytest.mark.parametrize("value", PRIVATE)
def test_a_private_value_is_still_hidden(value):
    text = f"Phone: {value}."
    assert PII(keep_published=True).redact(text) == PII().redact(text) != text


@pytest.mark.slow
def test_it_streams():
    pii = PII(keep_published=True)
    assert pii.streams
    assert_streams_alike(pii, mixtures([*PUBLISHED, *PRIVATE, " ", ", ", "call ", "。"], 40))
    assert_streams_alike(pii, mixtures([*BUSINESSES, *PEOPLE, "\n", "\n\n\n"], 4))
