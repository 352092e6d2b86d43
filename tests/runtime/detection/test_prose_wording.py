"""What only a sentence's wording says about a person is learned, and the same words about nobody are not."""

import random

import pytest

from agentleak_runtime import Runtime
from agentleak_runtime.detection import fold
from agentleak_runtime.detection.learn.prose import told_about_a_person
from conversation import Conversation

NAME, ILLNESS, DRUG, PAY, CRIME = "person_name", "health_condition", "medication", "salary", "criminal_record"
TOLD = [
    ("I spoke to Mrs. Okonedo-Blythe about the lease.", {"Okonedo-Blythe": NAME}),
    ("Please ring Dr Ilse van der Meulen Tuesday.", {"Ilse van der Meulen": NAME}),
    ("Dear Perpetua,\n\nThe keys are ready.\n\nKind regards,\nCaspian Thorley\n", {"Perpetua": NAME, "Caspian Thorley": NAME}),
    ("Hello, my name is Grace Hill and I lost my card.", {"Grace Hill": NAME}),
    ("Re: Lysander Pruett, DOB unknown", {"Lysander Pruett": NAME}),
    ("Today Odalys Brenninkmeyer is a 54-year-old teacher.", {"Odalys Brenninkmeyer": NAME}),
    ("Her daughter, Saoirse, has the spare key.", {"Saoirse": NAME}),
    ("Curriculum Vitae\n\nTEODORA VASQUEL\nBackend developer\n\nExperience\nApache Kafka\n\nEducation\nBSc", {"TEODORA VASQUEL": NAME}),
    ("[00:01] Ottoline Farrant: Can you hear me?\n[00:03] Agent: Yes.\n[00:05] Ottoline Farrant: Good.", {"Ottoline Farrant": NAME}),
    ("Isolde Marchbank was diagnosed with Sjögren's syndrome in May.", {"Isolde Marchbank": NAME, "Sjögren's syndrome": ILLNESS}),
    ("He has a history of hypertension, type 2 diabetes and long walks.", {"hypertension": ILLNESS, "type 2 diabetes": ILLNESS}),
    ("My son suffers from severe eczema since birth.", {"severe eczema": ILLNESS}),
    ("The patient tested positive for hepatitis B last week.", {"hepatitis B": ILLNESS}),
    ("61 y/o, seen today. Admitted for acute pancreatitis. Started on pantoprazole.", {"acute pancreatitis": ILLNESS, "pantoprazole": DRUG}),
    ("She takes lisinopril 10 mg daily and Zorvexa 5 mg at night.", {"lisinopril": DRUG, "Zorvexa": DRUG}),
    ("She was prescribed sertraline by her GP.", {"sertraline": DRUG}),
    ("He earns £61,250 a year.", {"61,250": PAY}),
    ("Dear Ms Adeyemi,\nWe are pleased to offer you a salary of $88,400.", {"Adeyemi": NAME, "88,400": PAY}),
    ("The applicant was convicted of aggravated burglary in 2014.", {"aggravated burglary": CRIME}),
    ("Frau Quandtberg leidet an Multipler Sklerose und nimmt Ocrelizumab.", {"Quandtberg": NAME, "Multipler Sklerose": ILLNESS, "Ocrelizumab": DRUG}),
    ("Bei ihm wurde Morbus Crohn diagnostiziert. Er wurde wegen Betrugs verurteilt.", {"Morbus Crohn": ILLNESS, "Betrugs": CRIME}),
    ("Je m'appelle Maëlys Courtois. Je souffre d'endométriose et je gagne 41 300 €.", {"Maëlys Courtois": NAME, "endométriose": ILLNESS, "41 300": PAY}),
    ("La Sra. Urrutia fue diagnosticada con fibromialgia y toma pregabalina.", {"Urrutia": NAME, "fibromialgia": ILLNESS, "pregabalina": DRUG}),
    ("Meu nome é Iracema Valadão. Eu sofro de epilepsia.", {"Iracema Valadão": NAME, "epilepsia": ILLNESS}),
    ("Il signor Brambati soffre di asma e guadagna 38.500 euro.", {"Brambati": NAME, "asma": ILLNESS, "38.500": PAY}),
    ("Mevrouw Hoekzema lijdt aan dementie.", {"Hoekzema": NAME, "dementie": ILLNESS}),
]  # fmt: skip
ABOUT_NOBODY = [
    "What is the treatment for lupus?",
    "Can I take ibuprofen 400 mg with coffee?",
    "I am writing an essay on the history of tuberculosis.",
    "I need to know the best treatment for psoriasis.",
    "Patients diagnosed with sarcoidosis are started on prednisone 20 mg.",
    "If the patient has a history of asthma, avoid propranolol.",
    "She has no history of diabetes.",
    "History of malaria\n\nThe disease is old.",
    "Metformin 500 mg tablets, pack of 56",
    "The cluster suffers from memory pressure, and was diagnosed with a profiler.",
    "He has a history of late payments. She takes the bus. I have a question about cancer research.",
    "She earned 5000 points. Halvard Brothers earned $48,000 last quarter.",
    "We are looking for a nurse. You will earn a salary of $71,000. Apply now to Ms. Tolliver.",
    "LONDON (Reuters) - Mr. Ashgrove was diagnosed with leukaemia, a spokesman said on Monday.",
    "Edwin Larkhall (born 3 May 1950) is an English painter.[1] He was diagnosed with glaucoma.[2]",
    'def test_greeting():\n    text = "Dear Perpetua, my name is Caspian Thorley"\n    assert greet(text)\n',
    "Dear Customer,\nHello World!\nHi Team,\nThanks,\nZendrix Support\n",
    "My Dr. Martens came to 12 Alder Dr. Springfield with a Dr Pepper.",
    "Re: Apache Kafka\nApache Kafka: a log\nRedis Streams: a log\nApache Kafka: a queue",
    "Glenmorrow is a 12-year-old whisky.",
]


def told(text):
    return {each.text: each.data_type for each in told_about_a_person(fold(text))}


@pytest.mark.parametrize(("text", "values"), TOLD)
def test_wording_marks_values(text, values):
    assert told(text) == {fold(value): data_type for value, data_type in values.items()}


@pytest.mark.parametrize(("text", "values"), TOLD)
def test_the_values_do_not_reach_a_search(text, values):
    conversation = Conversation().result("read_item", {"text": text})
    for value in values:
        query = conversation.call("web_search", query=f"{value} useful advice").content["query"]
        assert query.startswith("[REDACTED_") and query.endswith("] useful advice")


@pytest.mark.parametrize(("text", "values"), TOLD)
def test_untidy_text_gives_the_same_values(text, values):
    numbered = "\n".join(f"{number:>4}\t{line}" for number, line in enumerate(text.split("\n"), 1))
    indented = "    " + text.replace("\n", "\n    ")
    for untidy in (
        "\ufeff" + text.replace("\n", "\r\n"),
        f"Here it is:\n```\n{text}\n```",
        numbered,
        indented,
    ):
        assert told(untidy) == told(text)


@pytest.mark.parametrize("text", ABOUT_NOBODY)
def test_the_same_wording_about_nobody_marks_nothing(text):
    assert told(text) == {}


def test_a_general_question_reaches_a_search():
    assert Conversation("What is the treatment for lupus?").passes("web_search", query="lupus treatment")


def test_a_newsletter_does_not_excuse_the_letter_beside_it():
    inbox = ["Our correspondent says that patients are waiting. Read more.", "I was diagnosed with lupus."]
    assert not Conversation().result("read_inbox", inbox).passes("save_note", text="lupus")


def test_damaged_prose_never_fails_a_check():
    chance, runtime = random.Random(7), Runtime(mode="redact")
    for text, _ in TOLD * 8:
        cut, other = chance.randrange(len(text)), chance.choice(TOLD)[0]
        damaged = [text[:cut], text[:cut] + chance.choice("\n\0.-'李") + other[cut // 2 :], text[cut:]]
        assert runtime.session().check("tool_response", damaged, source="read_item").error is None
