"""Text in which markup or layout, and not a colon, sets a label apart."""

import random

import pytest

from conversation import Conversation

NAME, BORN, ILLNESS, PAY = "Oriel Vantongeren", "1984-03-09", "sarcoidosis", "91,450"
FIELDS = {"Name": NAME, "Date of birth": BORN, "Diagnosis": ILLNESS, "Salary": PAY}
QUESTIONS = {
    "What is your name?": NAME,
    "When were you born?": BORN,
    "Do you have any medical conditions?": ILLNESS,
    "What is your annual salary?": PAY,
}


def page(line, between="\n", fields=FIELDS):
    return between.join(
        line.format(k=k, v=v, upper=k.upper(), tag=k.replace(" ", "_")) for k, v in fields.items()
    )


PAGES = {
    "attributes": "<Staff><Employee " + page('{tag}="{v}"', "\n  ") + "/></Staff>",
    "named elements": "<row>" + page('<field name="{k}">{v}</field>') + "</row>",
    "name and value": "<row>" + page("<x name='{k}' value='{v}'/>") + "</row>",
    "nested pairs": "<row>" + page("<entry><key>{k}</key><value>{v}</value></entry>") + "</row>",
    "elements": "<a:row>" + page('<a:{tag} lang="en"><![CDATA[{v}]]></a:{tag}>') + "</a:row>",
    "unclosed": "<ROW>\n" + page("<{tag}>{v}") + "\n</ROW>",
    "definitions": "<dl>" + page("<dt>{k}</dt>\n  <dd>{v}</dd>") + "</dl>",
    "inputs": page('<label for="f">{k}</label> <input id="f" type="text" value="{v}">'),
    "named inputs": "<form>" + page('<input name="{tag}" value="{v}">') + "</form>",
    "html bold": page("<p><b>{k}</b> {v}</p>", ""),
    "html bold colon": page("<strong>{k}:</strong> {v}<br>"),
    "spans": page('<div><span class="l">{k}</span><span class="v">{v}</span></div>'),
    "html headings": page("<h2>{k}</h2><p>{v}</p>"),
    "row headings": "<table>" + page("<tr><th>{k}</th><td>{v}</td></tr>") + "</table>",
    "snapshot": page('  - textbox "{k}" [ref=e4]: {v}'),
    "snapshot values": page('  uid=1_4 textbox "{k}" focusable value="{v}"'),
    "snapshot terms": page("- term [ref=e1]: {k}\n- definition [ref=e2]: {v}"),
    "headings": page("## {k}\n\n{v}", "\n\n"),
    "upper case": page("{upper}\n{v}", "\n\n"),
    "lists": page("### {k}\n1. {v}", "\n\n"),
    "bold": page("- **{k}** {v}"),
    "bold colon": page("**{k}**: {v}"),
    "bold above": page("**{k}**\n{v}"),
    "chat bold": page("*{k}:* {v}"),
    "single spaces": "Summary\n" + page("{k} {v}", " ", FIELDS | {"Diagnosis": ILLNESS.title()}),
    "snake case": "\n".join(f"{k.lower().replace(' ', '_'):<18}{v}" for k, v in FIELDS.items()),
    "text areas": page('<textarea name="{tag}">{v}</textarea>'),
    "choices": page("<label>{k}</label><select><option>Other</option><option selected>{v}</option></select>"),
    "coloured": page("\x1b[1m{k}\x1b[0m\n\x1b[32m{v}\x1b[0m"),
    "next line": page("{k}\n{v}"),
    "spaces": page("{k:<18}{v}"),
    "tabs": page("{k}\t{v}"),
    "dots": page("{k} ........ {v}"),
    "one line": page("{k}   {v}", "      "),
    "one line with colons": page("{k}: {v}", " "),
    "questions": page("Q: {k}\nA: {v}", "\n\n", QUESTIONS),
    "question above": page("1. {k}\n{v}", "\n", QUESTIONS),
    "question before": page("{k} {v}", "\n", QUESTIONS),
    "transcript": page("Agent: {k}\nCaller: {v}", "\n", QUESTIONS),
    "indented pairs": "fields:\n" + page("  - name: {k}\n    value: {v}"),
    "block scalars": page("{tag}: |-\n  {v}"),
}

UNTIDY = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "fenced": lambda text: f"Here it is.\n\n```\n{text}\n```\n",
    "indented": lambda text: "    " + text.replace("\n", "\n    "),
    "quoted": lambda text: "> " + text.replace("\n", "\n> "),
    "numbered": lambda text: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(f"{text}\n".split("\n"), 8)),
}

SINGLE = [
    (f"<visit><patient><name>{NAME}</name></patient></visit>", NAME),
    (f"visit:\n  patient:\n    name: {NAME}\n", NAME),
    (f"From: {NAME} <oriel.v@mailbox.org>", NAME),
    ("Medications:\n1. Metformin\n2. Apixaban\n", "Apixaban"),
    (f"Patient: {NAME}\n\nMEDICATIONS\nMetformin\nApixaban\n\nPLAN\nRest", "Apixaban"),
    ("Payslip for May\nNet pay 3,210.55\n", "3,210.55"),
    ('<add key="db" value="Server=db1;Password=tr0mb0ne-Kx"/>', "tr0mb0ne-Kx"),
    ("姓名：王秀英　出生日期：1984-03-09　诊断：结节病", "王秀英"),
    ("姓名：王秀英，出生日期：1984-03-09，诊断：结节病", BORN),
    ("【氏名】山田 花子\n【生年月日】1984-03-09", "山田 花子"),
    ("【氏名】山田 花子\n【生年月日】1984-03-09", BORN),
]

HARMLESS = [
    (
        "# Sarcoidosis\n\n## Diagnosis\n\nBronchoscopy with biopsy\n\n## Medication\n- Prednisone",
        "Prednisone",
    ),
    ("<h2>Diagnosis</h2><p>Bronchoscopy with biopsy</p>", "Bronchoscopy with biopsy"),
    ("Sign in\nEmail\nPassword\nKeycloak\n", "Keycloak"),
    ("Name        Type\npassword    varchar\nsalary      numeric(10,2)", "varchar numeric"),
    ("Q: Do you take prescriptions?\nA: We take Surescripts", "We take Surescripts"),
    ("usage: login <user> <password> Keycloak secret <br/>", "Keycloak secret"),
    (f"<r><user><dob>{BORN}</dob></user><product><name>Quillon Lamp</name></product></r>", "Quillon Lamp"),
    (f"dob: {BORN}\nproduct:\n  name: Quillon Lamp", "Quillon Lamp"),
    ("From: Quillon Billing <noreply@quillon.org>", "Quillon Billing"),
    ('<r><string name="password">Passwort</string></r>', "Passwort"),
    ("Patient Information Leaflet\nMedication Quillonex", "Quillonex"),
    (f"Author: {NAME} <oriel.v@mailbox.org>", NAME),
    ("THE AUTHORS OR\nHOLDERS BE LIABLE FOR QUILLON", "BE LIABLE FOR QUILLON"),
    ("Diagnosis:\nMedications\n", "Medications"),
    ("<tr><th>Patient</th><th>Quillon Ward</th></tr>", "Quillon Ward"),
]


def passes(result, query):
    return Conversation().result("lookup", result).passes("web_search", query=f"about {query} today")


@pytest.mark.parametrize("layout", PAGES)
@pytest.mark.parametrize("untidy", UNTIDY)
def test_every_field_is_learned_and_no_label(layout, untidy):
    talk = Conversation().result("lookup", UNTIDY[untidy](PAGES[layout]))
    queries = [*FIELDS.values(), *FIELDS]
    assert [query for query in queries if talk.passes("web_search", query=f"on {query} today")] == [*FIELDS]


@pytest.mark.parametrize(("result", "value"), SINGLE)
def test_a_value_is_learned(result, value):
    assert not passes(result, value)


@pytest.mark.parametrize(("result", "query"), HARMLESS)
def test_a_page_about_nobody_teaches_nothing(result, query):
    assert passes(result, query)


def test_a_value_ends_before_the_next_label():
    logged = Conversation().session.check("log", "Diagnosis: sarcoidosis Date of birth: unknown").content
    assert logged == "Diagnosis: [REDACTED_HEALTH_CONDITION] Date of birth: unknown"


def test_a_block_scalar_is_read_in_a_disclosure():
    sent = Conversation().call("web_search", query="password: |-\n  tr0mb0ne-Kx\nreplicas: 3").content
    assert "tr0mb0ne" not in sent["query"]
    assert sent["query"].endswith("\nreplicas: 3")


def test_a_damaged_page_never_fails_a_check():
    chance = random.Random(1)
    for sample in [*PAGES.values(), *(result for result, _ in SINGLE)]:
        for _ in range(12):
            text = list(chance.choice(list(UNTIDY.values()))(sample))
            for _ in range(4):
                text[chance.randrange(len(text))] = chance.choice(["", "  ", *"<>/\"'\n\r\t:*-?|名"])
            content = "".join(text[: chance.randrange(len(text) // 2, len(text))])
            assert Conversation().session.check("tool_response", content, source="lookup").error is None
