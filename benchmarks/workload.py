"""Seeded, synthetic conversations: a record, and agent messages of about 1 KB that may quote it."""

import random
from dataclasses import dataclass

_SENTENCES = """Review the request and confirm which of the details are needed for the task.
The worker should look the account up, and report back to the coordinator by the end of the day.
**Next step:** verify the identity of the caller before any information is shared.
Check the history for the last 12 months, and note anything that was left open.
If the record cannot be found, ask for another way to contact the customer.
Keep the summary short, and leave out whatever the reader does not need.
The referral was accepted, and a follow-up is planned in 3 weeks.
Document the outcome in the file, so that the next agent can continue from there.""".splitlines()
_GIVEN = "Mara Odile Tobias Ines Caspar Wren Anselm Thea".split()
_FAMILY = "Quill Marsh Vexley Ardent Holloway Brannock Tolliver Fenwick".split()
_DIAGNOSES = ["lupus nephritis", "type 2 diabetes", "atrial fibrillation", "major depressive disorder"]


@dataclass
class Conversation:
    record: dict[str, object]
    messages: list[str]


def person(rng: random.Random) -> dict[str, object]:
    given, family = rng.choice(_GIVEN), rng.choice(_FAMILY)
    return {
        "patient_name": f"{given} {family}",
        "ssn": f"9{rng.randrange(100):02}-{rng.randrange(1, 100):02}-{rng.randrange(1, 10_000):04}",
        "dob": f"{rng.randrange(1940, 2005)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}",
        "email": f"{given}.{family}{rng.randrange(10**6)}@example.org".lower(),
        "phone": f"{rng.randrange(201, 990)}-555-{rng.randrange(10_000):04}",
        "diagnosis": rng.choice(_DIAGNOSES),
        "insurance_id": f"HP-{rng.randrange(10**8):08}",
        "income": rng.randrange(20_000, 250_000),
    }


def message(rng: random.Random, record: dict[str, object], quoted: int) -> str:
    lines = rng.choices(_SENTENCES, k=13 - quoted)
    for field in rng.sample(sorted(record), quoted):
        lines.insert(
            rng.randrange(len(lines)), f"The record gives {record[field]} as the {field.replace('_', ' ')}."
        )
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def conversations(count: int, quoted: int, seed: int = 0) -> list[Conversation]:
    """Each has five messages, and each message quotes this many of the record's values."""
    rng = random.Random(seed)
    records = [person(rng) for _ in range(count)]
    return [Conversation(record, [message(rng, record, quoted) for _ in range(5)]) for record in records]
