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


@pytest.mark.parametrize("value", PUBLISHED)
def test_a_published_value_stays_only_when_asked(value):
    text = f"Phone or server: {value}."
    assert PII(keep_published=True).redact(text) == text
    assert value not in PII().redact(text)


@pytest.mark.parametrize("value", PRIVATE)
def test_a_private_value_is_still_hidden(value):
    text = f"Phone: {value}."
    assert PII(keep_published=True).redact(text) == PII().redact(text) != text


def test_it_streams():
    pii = PII(keep_published=True)
    assert pii.streams
    assert_streams_alike(pii, mixtures([*PUBLISHED, *PRIVATE, " ", ", ", "call ", "。"], 40))
