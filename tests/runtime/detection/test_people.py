"""Which records are about a person, and so have their other values learned."""

import random

import pytest

from conversation import Conversation
from support import CARD, redacted


def searched(result, query):
    return Conversation().result("look_up", result).call("web_search", query=query).content["query"]


@pytest.mark.parametrize(
    ("result", "query"),
    [
        ({"name": "Tern Folding Kayak", "maker": "Fjell Outdoor", "support_email": "care@example.com"}, "Tern Folding Kayak Fjell Outdoor"),
        ({"name": "Tern Kayaks", "phone": "020 7946 0958", "industry": "Leisure", "website": "tern.example"}, "Tern Kayaks news"),
        ({"name": "Tern Kayaks Ltd", "address": {"street": "4 Slipway Yard"}, "slogan": "Paddle Anywhere"}, "Tern Kayaks Ltd Paddle Anywhere"),
        ({"sha": "9fceb02d", "message": "Debounce the autosave hook", "author": {"name": "Odile Marsh", "email": "om@example.org"}}, "9fceb02d Debounce the autosave hook"),
        ({"title": "Flaky websocket reconnect", "author_email": "om@example.org"}, "Flaky websocket reconnect"),
        ("BROKER=Redpanda\nREGION_NAME=Frankfurt\nDB_PASSWORD=q8Lm2Vx9Tz4w", "Redpanda in Frankfurt"),
        ("Diagnosis: stale DNS cache on the ingress", "stale DNS cache on the ingress"),
        ({"dob": "1984-03-09", "updatedAt": "2025-02-11T08:00:00Z"}, "pension rules since 2025-02-11"),
        ({"displayName": {"text": "Tern Boathouse"}, "formattedAddress": "4 Slipway Yard, Oban", "rating": 4.5, "websiteUri": "https://tern.example"}, "Tern Boathouse 4 Slipway Yard"),
        ({"email": "om@example.org", "position": "Senior Data Engineer"}, "Senior Data Engineer pay"),
        ({"name": "Tern Boathouse", "category": "leisure", "lat": 56.4, "address": {"house_number": "4", "road": "Slipway Road"}}, "4 Slipway Road hours"),
        ({"name": "Odile Marsh", "email": "om@example.org", "company": "Fjellstrom", "skills": ["Kotlin"]}, "Fjellstrom earnings Kotlin"),
        ({"Name": "Halvard Marine", "AnnualRevenue": 48000000}, "Halvard Marine 48,000,000"),
        ({"name": "Victoria Station", "platforms": 19}, "Victoria Station"),
        ({"record": {"last_name": {"label": "Last name", "value": "Marsh", "field_id": "last_name"}, "role": {"label": "Role", "value": "Site Engineer", "field_id": "role"}}}, "Site Engineer pay"),
        ({"name": "Aria", "gender": "Female", "provider": "Fjell Speech"}, "Aria voice by Fjell Speech"),
        ('password_requirements = "letters_digits_symbols"\nauth_token = "env(SMS_AUTH)"', "letters_digits_symbols SMS_AUTH"),
        ("Nothing here.", "check_phone ran 5820417 times"),
        ({"title": "Welders", "salary": {"annual_median": 48940}}, "Welders 48940"),
        ({"stations": [{"name": "Odile Marsh Pier", "address": "9 Slipway Road"}]}, "Odile Marsh Pier 9 Slipway Road"),
        ({"title": "Heron at Dusk", "artistName": "Odile Marsh", "artistNationality": "Belgian"}, "Heron at Dusk by Odile Marsh"),
        ({"SendingAccount": "MAILER_FALLBACK"}, "MAILER_FALLBACK limit"),
        ({"name": "Loch Morar", "age": "10,000 years", "category": "lake", "rating": 4.8}, "Loch Morar"),
    ],
)  # fmt: skip
def test_a_record_about_a_thing_leaves_its_words_free(result, query):
    assert searched(result, query) == query


@pytest.mark.parametrize(
    ("result", "value"),
    [
        ({"name": "Odile Marsh", "age": 54, "condition": "sarcoidosis"}, "sarcoidosis"),
        ({"name": "Odile Marsh", "wage": 4310}, "Odile Marsh"),
        ({"name": "Odile Marsh", "password": "q8Lm2Vx9Tz4w"}, "Odile Marsh"),
        ({"name": "Odile Marsh", "email": "info@example.org"}, "Odile Marsh"),
        ({"name": "Odile Marsh", "phone": "020 7946 0958", "website": "odile.example"}, "Odile Marsh"),
        ({"name": "Odile Marsh", "email": "om@example.org", "industry": "Retail", "rating": "Hot"}, "Odile Marsh"),
        ({"name": "Tern Kayaks Ltd", "contact": {"name": "Odile Marsh", "phone": "020 7946 0958"}}, "Odile Marsh"),
        ({"author": {"name": "Odile Marsh", "email": "om@example.org"}}, "Odile Marsh"),
        ({"dob": "1984-03-09", "referred_by": "Odile Marsh"}, "Odile Marsh"),
        ({"balance": 20417.55, "holders": [{"email": "om@example.org"}]}, "20,417.55"),
        ({"names": ["Odile Marsh"], "phones": [{"data": "2125550164"}]}, "Odile Marsh"),
        ({"names": [{"displayName": "Odile Marsh"}], "emailAddresses": [{"value": "om@example.org"}]}, "Odile Marsh"),
        ({"dob": "1984-03-09", "cover": [{"certificate": "KPW204817733"}]}, "KPW204817733"),
        ({"name": "Odile Marsh", "rating": 2, "email": "om@example.org"}, "om@example.org"),
        ({"iban": "BE68539007547034", "entries": [{"text": "Standing order to Ludmila Verhoeff"}]}, "Ludmila Verhoeff"),
        ("We spoke at length with Zenobia Achterberg. She was diagnosed with sarcoidosis in May.", "Zenobia Achterberg"),
        ("Name: Odile Marsh\nPhone: 020 7946 0958\n\nSure, it is 12 Tui Grove, by the school.", "12 Tui Grove"),
        ("Start,Id,Q1,Q2\nStart date,Response ID,What is your full name?,What is your income?\n2025-02-03,R1,Odile Marsh,41250", "Odile Marsh"),
        ({"name": "Maria Marsh", "phone": "020 7946 0958", "industry": "Retail", "rating": "Hot"}, "Maria Marsh"),
        ({"submitted_by_email": "om@example.org", "condition": "sarcoidosis"}, "sarcoidosis"),
        ({"author": {"name": "Odile Marsh", "email": "om@example.org"}, "text": "I was let go by Brookhaven"}, "I was let go by Brookhaven"),
        ("Diagnosis: dementia, failed clock drawing", "dementia"),
        ({"salaries": {"Odile Marsh": 87450}}, "87450"),
        ("Name,Team,Manager\nOdile Marsh,Finance,Bo Li", "Odile Marsh"),
        ("Name,Level,Base\nAnna Verhoeff,L5,87450", "87450"),
        ({"items": [{"name": "Odile Marsh", "dob": "1984-03-09"}]}, "Odile Marsh"),
        ({"firstName": "Nino", "idNumber": "01024087351"}, "Nino"),
        ("Deliver to:\n\nAroha Paerata\n73 Tui Bluff Road\naroha.p@example.org", "Aroha Paerata"),
        ("Thank you for referring Tuomo Verhoeff-Adair. He was diagnosed with sarcoidosis in May.", "Tuomo Verhoeff-Adair"),
        ("name,dob\nOdile Marsh,30750", "9 March 1984"),
        ({"account": "40817263", "balance": 20417.55}, "20,417.55"),
        ("Patient: Odile Marsh\nDiagnosis: body clock dysregulation", "body clock dysregulation"),
    ],
)  # fmt: skip
def test_a_record_about_a_person_gives_its_values(result, value):
    assert value not in searched(result, f"find {value}")


def test_a_series_of_four_digit_numbers_holds_no_card():
    numbers = random.Random(3)
    text = "\n".join(" ".join(str(numbers.randint(1000, 9999)) for _ in range(20)) for _ in range(12))
    assert redacted(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "{0} 1227 4821",
        "1001 {0} 1227\n1002 {0} 0128",
        "{0} {0} {0}",
        "{0}\n4532 0151 1283 0367",
        "1234 5678 9012 3456 {0}",
    ],
)
def test_a_card_beside_other_groups_is_found(text):
    assert redacted(text.format(CARD)) == text.format("[REDACTED_CREDIT_CARD]")


@pytest.mark.parametrize("number", ["S1234567D", "F1234567N", "85.07.30-033.28", "131052-308T", "6433435F"])
def test_national_numbers_are_told_by_their_check_characters(number):
    assert redacted(f"renew {number}") == "renew [REDACTED_NATIONAL_ID]"
    mistyped = number.replace("3", "4", 1)
    assert redacted(f"renew {mistyped}") == f"renew {mistyped}"
