"""Fuzzes the walker, the decoders and the detector: `pip install atheris`, then `python tests/fuzz.py`.

It takes libFuzzer's options, such as -max_total_time=300. Keep what it finds in test_fuzz_findings.py.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agentleak_runtime"]):
    from invariants import check_invariants
    from standard_samples import SAMPLES

SEEDS = [
    '{"ssn": "219-09-9999", "a": [1.5e3, null, "\\u0041\\n"], "b": "{\\"c\\": 1}"}',
    "[('name', 'dob'), ('Mara Quill', '1984-03-09')] {'k': Decimal('1.50'), 'x': '\\x41\\U0001f600'}",
    'name,salary,phone\r\nBo Li,"85,000.50",+44 (0)20 7946 0958 x12\n| a | ssn |\n|--|--|\n| 1 | 2 |',
    "UTctT0RELTQ0MTI= 51372d4f44442d34343132 %51%37&#45;&amp; four four one two, dash oh",
    "password: a$1b2c3d4; born on 9th of March '84, card 4111 1111 1111 1111, BE68 5390 0754 7034",
    "<ssn>1</ssn> mara [at] example [dot] org 2001:db8::1",
    "Ｑ７\u200b林伟 \U000e0041 income=$1.2M [REDACTED_SSN]",
    *(sample.text for sample in SAMPLES.values()),
    "SELECT p.name, ssn AS a FROM patients p, (SELECT * FROM v) x\n[('Bo Li', Decimal('219099999'))]",
    "CREATE TABLE patients (name text, dob date); select * from patients\nBo Li|1984-03-09",
    "sep=;\nWard 6;;\n#;Nachname;Gehalt (€)\n1;Quill;64.380,00\n\n患者姓名\t诊断\n林伟\t痛风",
    "   name        dob\n0  Bo Li  1984-03-09\n-[ RECORD 1 ]-\nssn | 1\n│ name │ pay │\n│ Bo │ 9 │",
    '<table><tr><th colspan="2">Name</th></tr><tr><td><b>Bo</b></td></tr></table><dt>DOB</dt><dd>1.2.84</dd>',
    '[{"key": "ssn", "value": {"S": "1"}}, {"dob": {"day": 9, "month": 3, "year": 1984}}, [["name"], [1]]]',
    "# Mara Quill\n**Diagnosis**\n- gout\nQ: Your income?\nA: 9000\nMs. Quill, 54, was diagnosed with gout.",
    "sshpass -p 'a1' ssh h; seed phrase: cat dog owl\npassword: |-\n  a1b2\n-----BEGIN RSA PRIVATE KEY-----",
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup(
            [*sys.argv, corpus], lambda data: check_invariants(data.decode("utf-8", "surrogateescape"))
        )
        atheris.Fuzz()
