"""The words that a person's name is made of, and those that show a name to be a firm's or a thing's."""

from agentleak_runtime.content.regexes import lazy_regex

PARTICLES = frozenset("van von de der den ter da das dos di del della du la le bin al el".split())
PARTICLE = f"(?:{'|'.join(sorted(PARTICLES))})"
NAME_WORD = r"(?:[OD]'|Ma?c)?[A-Z](?:[a-z]{1,60}+|[A-Z]{1,24}+)(?:-[A-Z][A-Za-z]{1,24}+)?\b"
NEXT_NAME_WORD = rf"(?:[A-Z]\.? |{PARTICLE} ){{0,2}}{NAME_WORD}"
"""A further word of a name, with the initials or particles before it."""

BEFORE_A_THING = lazy_regex(r"(?i)\b(?:an?|the|my|his|your|their|new|these|some|bought|ordered|using) \Z")
BIRTH_OR_AGE = r"[ ,(-]{1,4}(?i:dob|d\.o\.b|born|date of birth|aged?|mrn|nhs|geb)\b"
"""What follows a person's name, and no firm's."""

NO_NAMES = frozenset(
    """pepper martens seuss oetker claude chatgpt gpt gemini copilot siri alexa google bot kitty folks guys
    sirs dob mrn nhs md phd rn cv vitae damen herren zusammen team tous todos tutti allemaal kunde kundin
    cliente clienti klant monsieur madame senor senora senores mr mrs ms dr prof doktor docteur""".split()
)
"""Rare words that stand where a name does: brands, assistants, titles and forms of address."""

ORGANISATIONS = frozenset(
    """inc ltd llc gmbh plc corp group company bank airlines hotel university college school hospital clinic
    institute foundation association society center centre station airport""".split()
)
GROUPS = ORGANISATIONS | frozenset(
    """team support service services help desk helpdesk billing sales accounts payroll office admin info news
    newsletter digest weekly daily alerts notifications updates reply noreply mailer delivery bot list all
    staff everyone room calendar department recruiting careers security marketing store shop customer
    customers the""".split()
)
"""With one of these words, a name is that of an organisation, a part of one, or a mailing list."""

ROLE_MAILBOXES = frozenset(
    """info information contact hello enquiries inquiries office team support help helpdesk service care sales
    orders returns refunds billing accounts invoices payments finance bookings reservations reception
    frontdesk appointments referrals admin postmaster webmaster abuse security privacy legal compliance press
    media marketing jobs careers hr recruiting feedback noreply donotreply notifications alerts newsletter
    customerservice customersupport customercare""".split()
)
"""The names of mailboxes that belong to a firm, and to nobody in it."""
