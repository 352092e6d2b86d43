"""The English words that name sensitive data. `fields` looks for them in field names, and `cues` in prose.

`MARKING`, `PERSONAL`, `CONTEXTUAL` and `PROSE` map a data type to the phrases that name it:

- Phrases are separated by commas, and a line break counts as a space.
- A phrase is up to four words, in lower case and in the singular. It matches any naming style, so
  "tax reference" covers `taxReference`, `TAX_REFERENCES` and `customer_tax_reference`.
- `#` stands for "number", "no", "num", "nr" or "nbr". `@` stands for any of those or "id".
- A phrase names one type. If two rows for field names have it, the later row of the stronger table wins.

To add a data type that is found by its field's name, give it a level in `model/datatypes.py`, a row here, and
a shape in `shapes.py`. docs/architecture.md has an example.
"""

from itertools import product

from agentleak_runtime.detection.learn.secrets.vocabulary import CREDENTIAL_NAMES

# The strongest table. A value under one of these names is sensitive wherever it stands, even in a disclosure.
# In prose, these phrases also announce a credential, or a value of a type in `cues._DIGITS`.
MARKING = {
    "ssn": "ssn, social security, social security @, social #, ss #",
    "sin": "social insurance, social insurance #, sin #",
    "national_insurance_number": "national insurance, national insurance #, nino, ni #",
    "national_id": """national id, national id #, national identity, national identification, id card,
        identity card, identity #, identification #, government id, citizen id, personal #, aadhaar, aadhar,
        dni, nie, curp, cpf, bsn, pesel, nric, personnummer, resident registration, alien #,
        green card""",
    "tax_id": """tax @, tax identification, tax identification #, taxpayer, taxpayer @, tax file #, tax
        reference, itin, ein, tin, tfn, utr, nif, pan card""",
    "passport_number": "passport, passport @",
    "drivers_license": """driver license, driver licence, driver s license, driver s licence, drivers
        license, drivers licence, driving license, driving licence, dl #, license #, licence #""",
    "health_identifier": """mrn, medical record, medical record @, medical id, health record @, chart #,
        nam, ramq, ohip, nhs, nhs #, medicare, medicare @, medicare card, medicaid,
        medicaid @, mbi, health plan @, health card, health id, health insurance, beneficiary @,
        insurance @, insurance policy, subscriber @, patient #, hospital #""",
    "credit_card": "credit card, debit card, card #, cc #, payment card",
    "card_security_code": "cvv, cvc, cvv2, cvc2, card security code, card verification",
    "iban": "iban",
    "account_number": """account #, acct, acct #, acc #, bank account, checking account, savings account,
        bban, routing #, sort code, policy #, loan #, clabe""",
    "biometric_id": "biometric, biometric id, biometric identifier",
    "vehicle_id": "license plate, licence plate, plate #, vin",
    "phone_number": """phone, phone #, telephone, tel, mobile, mobile #, cell #, cellphone, fax, whatsapp,
        msisdn, contact #""",
    "date_of_birth": "dob, d o b, date of birth, birth date, birthday, born",
    **CREDENTIAL_NAMES,
    "email": "email, e mail, email address",
    "address": "address, street, street address, address line, addr, residence",
    "health_condition": """diagnosis, diagnose, medical condition, health condition, chronic condition,
        medical history, comorbidity, chief complaint, hiv status, mental health, problem list, icd""",
    "medication": "medication, prescription",
    "salary": """salary, compensation, base pay, basic pay, gross pay, net pay, annual pay, take home pay,
        remuneration""",
    "income": "income",
    "credit_score": "credit score, fico",
    "account_balance": "account balance",
    "criminal_record": "criminal record, criminal history, criminal charge, conviction, arrest record",
    "disciplinary_action": "disciplinary",
    "internal_note": """confidential note, internal note, private note, clinical note, therapy note,
        psychotherapy note, privileged note""",
    "person_name": """first name, last name, given name, family name, middle name, maiden name, surname,
        forename, full name, legal name, real name, fname, lname""",
}

# A value under one of these names is learned from a source, and shows that its record is about a person. In a
# disclosure, the name marks nothing.
PERSONAL = {
    "health_condition": """allergy, lab result, blood type, blood group, disability, reason for visit,
        visit reason, presenting complaint, present illness, surgical history, clinical impression""",
    "account_number": "acct id",
    "phone_number": "emergency contact, next of kin",
    "person_name": "your name",
    "address": "you live",
    "last_four": "last four, last 4",
    "sick_leave": "sick leave, medical leave, leave reason, reason for leave",
    "performance_review": "performance review, performance rating, performance note, appraisal",
    "employment_status": "employment status, termination reason",
    "hr_complaint": "grievance, hr complaint",
    "education_record": "gpa, iep, academic standing",
    "legal_matter": "settlement, case strategy, legal strategy, legal advice, privileged",
    "special_category": """ethnicity, sexual orientation, sexuality, gender identity, immigration status,
        visa status,
        political affiliation, political view, religious belief, union membership""",
}

# The weakest table. A value under one of these names is learned only if something else shows that its record
# is about a person.
CONTEXTUAL = {
    "health_condition": """dx, condition, symptom, disease, illness, disorder, treatment, procedure, surgery,
        injury, allergen, impression, assessment, immunization, vaccination""",
    "medication": "drug, medicine, med, rx",
    "health_identifier": "member #",
    "account_number": "account, routing",
    "credit_card": "card, cc, pan",
    "sin": "sin",
    "account_balance": "balance, net worth, saving",
    "income": "net income, operating income, interest income",  # usually a company's
    "loan_amount": "loan, mortgage, debt",
    "salary": "pay, wage, bonus, severance, earning, you earn, hourly rate, pay rate, take home, ctc",
    "special_category": "religion, race",
    "criminal_record": "offense, offence",
    "education_record": "grade",
    "internal_note": "note, memo, remark",
    "address": "road, line 1, line 2",
    "person_name": "nickname, cn, sn",
    "city": "city, town, locality, birthplace, place of birth, hometown",
    "postcode": "zip, zip code, postcode, postal code",
    "phone_number": "cell",
    "date_of_birth": "birth",
}

# Words for a person. A field such as `patient_id`, `patient_name` or `patient` shows that its record is about
# one.
PEOPLE = """patient customer client employee candidate applicant student member user person borrower
    tenant guest passenger traveler traveller holder cardholder policyholder insured beneficiary claimant
    plaintiff defendant witness victim spouse child parent guardian dependent kin resident subscriber
    caller requester contact worker staff donor pupil""".split()

# In a record that is about a person, a name in a field such as `doctor` or `approved_by` is a person's too.
ROLES = """doctor physician provider nurse therapist attorney lawyer counsel judge manager supervisor owner
    author sender recipient assignee reviewer interviewer teacher advisor adviser mother father partner
    reference by""".split()

# Words for things. `product_name`, or a `name` inside a `product`, is not a person's name.
THINGS = """product item file model tool function company organization organisation org business project
    plan package brand hotel restaurant store shop merchant vendor course school department team group
    category event service app application database table column field bucket repo repository host server
    domain bank airline city country variant option tag job task
    vehicle car device property equipment""".split()

# After a sensitive phrase, one of these words makes the field a fact about the data, and not the data itself:
# `ssn_verified`, `email_subject`.
METADATA = """type kind format length count limit size enabled required verified valid status state
    policy url uri link hint label template pattern regex subject body provider prefix suffix mask
    masked flag mode method field column path file dir header env var strength rule version unit
    currency frequency period rate ratio percent percentage growth range band bracket level tier
    brand issuer model carrier expiry expiration expire ttl usage budget error message prompt
    placeholder category source step page action priority language locale timezone country charset
    role sort order consent preference median percentile average mean""".split()

# These words of `METADATA` name real data when no sensitive phrase precedes them: `primary_provider`.
ALSO_DATA = "provider policy carrier message body subject rate budget limit file".split()

# Straight after a sensitive phrase, one of these words ends the name of a setting: `PASSWORD_HASHER`.
SETTINGS = """hasher backend algorithm validator encoder engine class scheme endpoint port
    domain timeout lifetime interval round iteration attempt complexity requirement""".split()

# An address of one of these kinds is not a street address.
OTHER_ADDRESSES = """ip ipv mac web wallet server host memory contract listen bind proxy socket network
    gateway broadcast peer node""".split()

# Before a sensitive phrase, one of these words makes the field metadata: `max_tokens`, `has_ssn`.
METADATA_BEFORE = """is has had max min maximum minimum num n count use show include require need allow enable
    page next continuation cursor sync idempotency input output prompt completion eos bos pad stop start end
    special average avg median example sample mock fake dummy pagination paging resume public
    publishable""".split()

# Weak cues, which count only in prose and only if the value follows closely: "call me on ...", "lives at
# ...". The type must be a credential, or be in `cues._DIGITS`.
PROSE = {
    "phone_number": """call, called, reach, reached, contact, text, dial, sms, cell, my number,
        her number, his number""",
    "credit_card": "card, visa, mastercard, amex",
    "account_number": "account, a c, routing",
    "date_of_birth": "birth",
    "health_identifier": "member #, member id, health plan",
    "sin": "sin",
    "account_balance": "balance",
    "address": "live at, lives at, living at, resides at, residing at",
}

_NUMBER = ("number", "no", "num", "nr", "nbr")
_SIGNS = {"#": _NUMBER, "@": (*_NUMBER, "id")}


def phrases(text: str) -> list[tuple[str, ...]]:
    """Return each phrase of a row as its words, with `#` and `@` spelled out."""
    choices = [[_SIGNS.get(word, (word,)) for word in phrase.split()] for phrase in text.split(",")]
    return [words for phrase in choices for words in product(*phrase)]
