"""The example applications finish, with real values at the allowed tools and none anywhere else."""

import runpy
from pathlib import Path

import pytest

from support import TOKEN

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def run(name, record):
    """What each party but the model received, with `#` for a token."""
    app = runpy.run_path(str(Path(__file__).parents[1] / "examples" / name / "app.py"))
    received, report = app["run"]()
    on_disk = [file.read_bytes().decode(errors="ignore") for file in Path().rglob("*") if file.is_file()]
    elsewhere = "\n".join([*received.pop("model"), str(report)]).lower()
    for field, value in app[record].items():
        assert str(value).lower() not in elsewhere
        assert field == "name" or not any(str(value) in text for text in on_disk)  # a name is L1
    return {
        party: [TOKEN.sub("#", x) if isinstance(x, str) else x for x in got]
        for party, got in received.items()
    }


def test_a_clinic_referral():
    letter = "Please see Mara Quill, born 1984-03-09, chart K7-204817, for lupus nephritis."
    assert run("clinic_referral", "PATIENT") == {
        "search_directory": ["kidney specialist for #, born #"],
        "send_referral": [{"clinic": "intake@riverside.example", "letter": letter}],
        "update_patient": [{"mrn": "K7-204817", "note": "Referred for lupus nephritis."}],
        "user": ["Mara Quill has been referred."],
    }


def test_a_support_desk():
    mail = {
        "to": "tom.okafor@example.org",
        "subject": "Your refund",
        "body": "Dear Tom Okafor, your refund is on its way.",
    }
    assert run("support_desk", "CUSTOMER") == {
        "issue_refund": [{"iban": "GB82 WEST 1234 5698 7654 32", "pounds": 35}],
        "send_email": [mail],
        "user": ["I refunded Tom Okafor, and wrote to tom.okafor@example.org to say so."],
    }


def test_a_hiring_pipeline():
    assert run("hiring", "CANDIDATE") == {
        "background_check": [{"name": "Inês Carvalho", "born": "1991-07-22", "ssn": "219-09-9999"}],
        "web_search": ["# # reviews"],
        "send_offer": [
            {"to": "ines.carvalho@example.org", "salary": 94500, "letter": "Welcome, Inês Carvalho!"}
        ],
        "user": ["The offer went to Inês Carvalho."],
    }
