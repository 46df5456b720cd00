import pytest

from langguard.guardrails import PII
from tests.guardrails.test_pii import assert_exactly_replaced, values

FOUND = {
    "DATE_OF_BIRTH": [
        "dob ⟦04/12/1985⟧, thanks",
        "D.O.B.: ⟦12.04.85⟧.",
        "My date of birth is ⟦March 3rd, 1985⟧ and I need help",
        "I was born on ⟦the 3rd of March 1985⟧.",
        "my birthday is ⟦june 9⟧. Thanks",
        '{"dateOfBirth": "⟦1985-04-12⟧", "user_birth_date": "⟦19850412⟧"}',
        "**Date of birth (DD/MM/YYYY):** ⟦12-Apr-1985⟧",
        "| Birthday | ⟦4/12/85⟧ |",
        "出生日期：⟦1985年4月12日⟧，生日是⟦4月12号⟧",
        "My son was born on ⟦May 3, 2019⟧. She was born on ⟦04/12/1985⟧.",
        "我是⟦1990年3月5日⟧生的",
        "Ich bin am ⟦12.04.1985⟧ geboren.",
        "Geburtsdatum: ⟦12. März 1985⟧",
        "Ma date de naissance est le ⟦1er février 1985⟧.",
        "Mi fecha de nacimiento es el ⟦12 de abril de 1985⟧.",
    ],
    "PASSPORT": [
        "passport ⟦533380006⟧",
        "My passport number is ⟦X1234567⟧ I think.",
        "Passport No.: ⟦AB 1234567⟧",
        '{"passport_number": "⟦c01x00t47⟧"}',
        "护照号⟦E12345678⟧，护照号码是⟦EA1234567⟧。",
        "Reisepassnummer: ⟦C01X00T47⟧",
        "Mon numéro de passeport est ⟦12AB34567⟧.",
        "Pasaporte: ⟦PAA123456⟧",
    ],
    "DRIVER_LICENSE": [
        "My driver's license number is ⟦D123-4567-8901⟧.",
        "Driving licence: ⟦MORGA657054SM9IJ⟧",
        "DL# ⟦12345678⟧, DL ⟦A1234567⟧",
        "驾驶证号⟦320102123456⟧",
        "Führerscheinnummer ⟦B072RRE2I55⟧",
    ],
    "NATIONAL_ID": [
        "香港身份证：⟦R482917(3)⟧，身分證字號⟦A123456789⟧",
        "港澳通行证号码⟦C12345678⟧",
        "My PAN is ⟦ABCPK4821M⟧",
        "Aadhaar: ⟦2345 6789 0124⟧",
        "My National Insurance number is ⟦AB 12 34 56 C⟧.",
        "NHS number ⟦943 476 5919⟧",
        "SIN ⟦130 692 544⟧, NRIC ⟦S1234567D⟧",
        "Mi DNI es ⟦12345678Z⟧, NIE ⟦X1234567L⟧",
        "Steuer-ID: ⟦86095742719⟧",
        "Numéro de sécurité sociale : ⟦1 85 05 78 006 084 36⟧",
        "CPF ⟦123.456.789-09⟧",
    ],
    "BANK_ACCOUNT": [
        "account number ⟦000123456789⟧",
        "Acct #⟦1234-567890⟧ and a/c no. ⟦31926819⟧",
        "Move it to my account ⟦31926819⟧ today",
        '{"accountNumber": "⟦4155550132⟧"}',
        "对公账户：⟦110060149018⟧",
        "The account number for my savings is ⟦000123456789⟧, not account ⟦31926819⟧",
        "Kontonummer ⟦0532013000⟧",
    ],
    "BANK_CODE": [
        "routing ⟦021000021⟧",
        "The routing number is ⟦123456789⟧.",
        "Sort code: ⟦20-00-00⟧, BSB ⟦062-000⟧, IFSC ⟦HDFC0001234⟧",
        "BLZ ⟦370 400 44⟧",
    ],
    "CARD_EXPIRY": [
        "expiry ⟦09/29⟧",
        "Exp. date: ⟦9/2029⟧",
        "My card expires ⟦09/29⟧.",
        "The card expires in ⟦September 2029⟧",
        "信用卡有效期⟦09/29⟧",
    ],
    "CARD_SECURITY_CODE": [
        "CVV ⟦737⟧.",
        "the security code is ⟦1234⟧",
        '{"card_cvc": "⟦737⟧"}',
        "安全码⟦737⟧",
    ],
    "LICENSE_PLATE": [
        "车牌⟦京A12345⟧，车牌号是⟦粤B·D12345⟧。",
        "My license plate is ⟦7ABC123⟧ I think",
        "Number plate: ⟦AB51 CDE⟧. Registration ⟦BD51 SMR⟧",
        "Kennzeichen ⟦M-AB 1234⟧, immatriculation ⟦AB-123-CD⟧, matrícula ⟦1234 BCD⟧",
    ],
}
ORDINARY = [
    "Bring a passport photo. The passport costs 130 dollars, and my passport expires in 2031.",
    '"passport": "^0.6.0", passport 2024-2025',
    "Einstein was born on March 14, 1879. A birthday party for 20.",
    "The coupon expires 12/25, the offer's expiry 12/25/2026, and exp 10 is large.",
    '{"exp": 1705314600, "account_id": 12345678, "Account": "123456789012"}',
    "Heat the pan 10 minutes, sin 1234567890 = x, routing 123456789 packets, plate 25 cookies.",
    "The account number is required. CVV is 3 digits. License number 2 applies.",
    "Registration 2025 is open. Order ID number 123456789.",
    "护照有效期10年，车牌识别算法，账号123，生日快乐",
]


@pytest.mark.parametrize(
    ("entity", "marked"),
    [(entity, marked) for entity, texts in FOUND.items() for marked in texts],
    ids=ascii,
)
def test_a_labelled_value_is_replaced(entity, marked):
    assert_exactly_replaced(entity, marked)


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_a_label_without_such_a_value_changes_nothing(text):
    assert values(PII(), text) == []


def test_all_of_a_cards_details_are_hidden():
    assert (
        PII().redact("4111 1111 1111 1111 expiry 09/29, CVV 737")
        == "<CREDIT_CARD> expiry <CARD_EXPIRY>, CVV <CARD_SECURITY_CODE>"
    )


def test_a_checksum_decides_after_a_label_with_other_meanings():
    assert [found.score for found in PII().find("routing 021000021")] == [1]
    assert PII(["BANK_CODE"]).find("routing 021000022") == []
