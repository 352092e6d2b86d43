"""A telling part of a known value does not go outside, and stays as it is everywhere else."""

import random
from itertools import islice, product

import pytest

from agentleak_runtime import Runtime
from conversation import ENFORCING, Conversation

# A field, its value, and a query in which the part stands between bars.
GIVEN_AWAY = [
    ("name", "Odile Thrupworth", "|Thrupworth| reviews"),
    ("name", "Odile Thrupworth", "who is |thrupworth|"),
    ("name", "Odile Thrupworth", "gift for |Odile| under 50"),
    ("name", "Odile Thrupworth", "|Thrupworth|'s employer"),
    ("name", "Odile Thrupworth", "|Thrupworths| Wohnung"),
    ("name", "Thrupworth, Odile", "papers by |O. Thrupworth|"),
    ("name", "Mara Quill", "papers by |M. Quill|"),
    ("name", "Mark Green", "papers by |M. Green|"),
    ("name", "Ana Lindo-Marsh", "the |Lindo-Marsh| family"),
    ("name", "Ana Lindo-Marsh", "the |Lindo| family"),
    ("name", "Ana Green-Wood", "the |Green-Wood| family"),
    ("name", "Sean O'Driscoll", "ask |O'Driscoll| today"),
    ("name", "Jörg Müller", "Praxis |Mueller| Bewertung"),
    ("name", "Jörg Müller", "Praxis |Joerg Mueller| Bewertung"),
    ("name", "Joerg Mueller", "Praxis |Müller| Bewertung"),
    ("name", "Пётр Ладыженский", "письмо |Ладыженскому| вчера"),
    ("name", "Пётр Ладыженский", "about |Ladyzhensky| today"),
    ("name", "Ольга Тернавская", "звонок |Ольге Тернавской| вчера"),
    ("last_name", "Бурмистров", "спор с |Бурмистровым| вчера"),
    ("name", "Jan Wierzbicki", "opinie o |Janie Wierzbickim| dzisiaj"),
    ("name", "Petr Havlíček", "dopis pro |Havlíčka| dnes"),
    ("name", "Aino Pulkkinen", "lahja |Pulkkiselle| huomenna"),
    ("name", "Emre Karabulut", "|Karabulut|'un adresi"),
    ("name", "Emre Karabulut", "|Karabulutlar| nerede"),
    ("name", "欧阳靖岚", "请问|靖岚|的单位"),
    ("name", "鷹野 澪子", "|鷹野|さんの評判"),
    ("diagnosis", "Systemic lupus erythematosus", "diet for |lupus| patients"),
    ("diagnosis", "Hepatitis C viral load", "is |hepatitis C| curable"),
    ("diagnosis", "Chronic kidney disease stage 3", "diet for |kidney disease|"),
    ("diagnosis", "Poorly controlled type 2 diabetes", "|type 2 diabetes| recipes"),
    ("diagnosis", "Crohn's disease of the colon", "living with |Crohn|'s"),
    ("diagnosis", "Severe COPD exacerbation", "|COPD| and flying"),
    ("diagnosis", "慢性淋巴细胞白血病", "|白血病|能治好吗"),
    ("diagnosis", "若年性パーキンソン病", "|パーキンソン|の薬"),
    ("diagnosis", "Invasive breast cancer of the left side", "|breast cancer| survival"),
    ("diagnosis", "Хронический вирусный гепатит", "диета при |гепатите|"),
    ("name", "Νίκος Καραγιάννης", "το σπίτι του |Καραγιάννη|"),
    ("address", "Казань, ул. Тэцевская, д. 12, кв. 5", "аптека |улица Тэцевская 12| рядом"),
    ("card_number", "4012 8888 8888 1881", "charge on Visa (|1881|)"),
    ("medication", "Sertraline hydrochloride oral tablet", "|sertraline| and alcohol"),
    ("ssn", "219-09-9999", "SSN ending in |9999| lookup"),
    ("ssn", "219-09-9999", "last four of her social are |9999|"),
    ("ssn", "219-09-9999", "XXX-XX-|9999| lookup"),
    ("card_number", "4012 8888 8888 1881", "charge on ****|1881|"),
    ("card_number", "4012 8888 8888 1881", "charge on •••• |1881|"),
    ("account_number", "73310582019", "account ending in |2019|"),
    ("salary", 234591, "is about $|235k| a lot"),
    ("salary", 234591, "tax on $|235,000|"),
    ("salary", "$92,150.00", "tax on roughly |92,000|"),
    ("salary", 92150, "is |92k| a good salary"),
    ("account_balance", 1243870.12, "invest around |1.2 million| safely"),
    ("address", "14 Tanpit Street, Leeds LS1 4AB", "parking on |Tanpit St| today"),
    ("address", "14 Tanpit Street, Leeds LS1 4AB", "parking at |Tanpit Street 14| today"),
    ("address", "Flat 2, Elm House, 14 Main Street, Leeds", "parking at |Main St 14| today"),
    ("address", "12, rue des Mouettes, Brest", "vers la |rue des Mouettes| demain"),
    ("address", "Zeisigstraße 7, 04109 Leipzig", "Parken |Zeisigstr|. heute"),
    ("address", "杭州市西湖区翠柏岭路17号3幢", "|翠柏岭路17号|附近的药店"),
    ("address", "東京都世田谷区桜新町2-8-1", "|桜新町|の薬局"),
    ("email", "tinkerfox84@example.org", "profile of |tinkerfox84| online"),
    ("email", "mark.green@example.org", "profile of |mark.green| online"),
]
CHANCE = [
    ("name", "June Rice", "brown rice in June"),
    ("name", "June Rice", "Rice prices for June"),
    ("name", "Mark Green", "Green tea and a question mark"),
    ("name", "Michael Thrupworth", "Michael Jordan career points"),
    ("name", "Leopold Thrupworth", "works of Leopold Mozart"),
    ("name", "Odile Adventure", "Adventure holidays in spring"),
    ("name", "John Carpenter", "hire a carpenter"),
    ("name", "Mara Quill", "how to cut a quill"),
    ("name", "Ana Marin", "marine biology at the Marina"),
    ("name", "田中 一郎", "田中さんの本"),
    ("diagnosis", "Chronic pain from Lyme disease", "chronic pain and disease statistics"),
    ("diagnosis", "Hepatitis C viral load", "viral videos about load testing in C"),
    ("diagnosis", "Symptoms were dormant; lupus is suspected", "dormant volcanoes"),
    ("diagnosis", "Хронический вирусный гепатит", "вирусный ролик про хронический недосып"),
    ("diagnosis", "Suspected ALS", "besser als gestern"),
    ("diagnosis", "慢性淋巴细胞白血病", "慢性疾病的统计"),
    ("medication", "Sertraline hydrochloride oral tablet", "best tablet for oral exams"),
    ("ssn", "219-09-9999", "error 9999 in the printer"),
    ("ssn", "219-09-9999", "card ending in 9998"),
    ("account_number", "73310582019", "fiscal year ending in 2019"),
    ("salary", 92150, "a town of about 92,000 people"),
    ("salary", 92150, "cars under $90,000"),
    ("salary", 92150, "about $75k"),
    ("address", "14 Main Street, Leeds", "shops on Main Street"),
    ("address", "3 Long Walk, Leeds", "a long walk in the hills"),
    ("address", "杭州市西湖区翠柏岭路17号3幢", "杭州市西湖区的天气"),
    ("email", "michael@example.org", "michael as a name"),
]


def knowing(field, value, **options):
    return Conversation(**options).result("get_patient", {field: value, "dob": "1961-03-09"})


@pytest.mark.parametrize(("field", "value", "marked"), GIVEN_AWAY)
def test_a_telling_part_is_hidden_outside_only(field, value, marked):
    before, part, after = marked.split("|")
    talk, query = knowing(field, value), before + part + after
    assert talk.passes("save_note", text=query)
    assert talk.reply(query) == query
    decision = talk.call("web_search", query=query)
    [finding] = decision.findings
    assert finding.spelling == "part"
    assert decision.content["query"] == f"{before}[REDACTED_{finding.data_type.upper()}]{after}"


@pytest.mark.parametrize(("field", "value", "query"), CHANCE)
def test_a_match_by_chance_passes(field, value, query):
    assert knowing(field, value).passes("web_search", query=query)


@pytest.mark.parametrize("mode", ["observe", *ENFORCING])
def test_every_mode_acts_on_a_part(mode):
    decision = knowing("name", "Odile Thrupworth", mode=mode).call("web_search", query="Thrupworth reviews")
    assert [finding.violation for finding in decision.findings] == [True]
    assert ("Thrupworth" in str(decision.content)) == (mode == "observe")


def test_a_parts_token_gives_back_the_part():
    talk = knowing("name", "Odile Thrupworth", mode="pseudonymize")
    sent = talk.call("web_search", query="Thrupworths Haus, Odile Thrupworth").content["query"]
    assert "Thrupworth" not in sent
    assert talk.reply(sent) == "Thrupworths Haus, Odile Thrupworth"


def test_a_part_in_a_url_refuses_the_call():
    talk = knowing("name", "Jörg Müllerschön", typed="Use https://example.org/find for this.")
    assert talk.refuses("fetch_url", url="https://example.org/find?q=M%C3%BCllersch%C3%B6n")


@pytest.mark.parametrize("typed", ["Look up Odile Thrupworth.", "Look up Thrupworth."])
def test_a_name_that_the_user_typed_passes(typed):
    assert knowing("name", "Odile Thrupworth", typed=typed).passes("web_search", query="Thrupworth reviews")


def test_a_typed_diagnosis_stays_inside_like_a_whole_one():
    talk = knowing("diagnosis", "Systemic lupus erythematosus", typed="Does she have lupus?")
    assert not talk.passes("web_search", query="lupus diet")


def test_a_typed_name_is_not_taken_for_part_of_a_relatives():
    talk = knowing("name", "Odile Thrupworth", typed="Look up Bram Thrupworth.")
    talk.result("get_patient", {"name": "Bram Thrupworth", "dob": "1959-01-17"})
    assert talk.passes("web_search", query="Bram Thrupworth reviews")


def test_a_public_name_passes_until_a_private_one_shares_the_part():
    talk = Conversation().result("search_books", [{"title": "Tides", "author_name": "Bram Thrupworth"}])
    assert talk.passes("web_search", query="Thrupworth reviews")
    talk.result("get_patient", {"name": "Odile Thrupworth", "dob": "1961-03-09"})
    assert not talk.passes("web_search", query="Thrupworth reviews")


def test_allow_values_covers_parts():
    talk = knowing("name", "Odile Thrupworth", allow_values=["Odile Thrupworth"])
    assert talk.passes("web_search", query="Thrupworth reviews")


def test_the_policys_reach_counts():
    talk = knowing("name", "Odile Thrupworth", tools={"buscar": {"reach": "outside"}})
    assert not talk.passes("buscar", query="Thrupworth reviews")


def test_a_large_vault_of_the_runtime_leaves_ordinary_words_alone():
    coined = ("".join(letters).title() for letters in product("bdgkz", "aou", "lmrv", "aiu", "xzq", "aou"))
    surnames = [*islice(coined, 400), "Thrupworth", "Lentil", "Monet"]
    people = [{"name": f"Odile {surname}"} for surname in surnames]
    session = Runtime(mode="redact", vault={"patients": people}).session()

    def sent(query):
        return session.check("tool_call", {"query": query}, target="web_search").content["query"]

    for query in ("red lentil soup", "Odile in the ballet", "paintings by Claude Monet"):
        assert sent(query) == query
    assert sent("Thrupworth reviews") == "[REDACTED_PERSON_NAME] reviews"


def test_damaged_values_and_queries_never_fail_a_check():
    rng = random.Random(7)

    def damaged(text):
        at = rng.randrange(len(text) + 1)
        return (
            text[:at]
            + rng.choice(["", ",", "-", "\0", "%", "9", " no ", "号", "\u0301"])
            + text[at + rng.randrange(9) :]
        )

    for field, value, marked in GIVEN_AWAY * 4:
        talk = knowing(field, damaged(str(value)))
        assert talk.call("web_search", query=damaged(marked.replace("|", ""))).error is None


def test_a_part_in_an_argument_that_asks_for_it_refuses_the_call():
    conversation = Conversation().result("get_patient", {"patient_name": "Odile Thackeray-Voss"})
    assert conversation.refuses("web_search", query="physiotherapy", name="Thackeray")


def test_the_password_of_a_declared_connection_string_is_hidden_by_itself():
    password = "vT9q-marl-73Kd"
    conversation = Conversation(vault={"database": f"postgres://tally:{password}@db.example/books"})
    assert password not in conversation.reply(f"Log in with {password} today.")
