"""Every form of record gives its value under every margin that a tool prints."""

import pytest

from tests.conversation import Conversation

FORMS = {
    "pairs": ("Member record\nDate of birth ..... 1979-02-14\nSSN: 219-09-9999", "1979-02-14"),
    "CSV": ("ssn,name,city\n536904172,Ilse Varnholt,Leeds\n536904173,Ann Lee,York", "536904172"),
    "Markdown": ("| name | ssn |\n|---|---|\n| Ilse Varnholt | 536904172 |", "536904172"),
    "aligned": ("name     ssn        city\nBo Varn  536904172  Leeds\nAnn Lee  536904173  York", "536904172"),
    "vCard": ("BEGIN:VCARD\nN:Varnholt;Ilse;;;\nADR:;;Alderweg 14;Bonn;;53111;DE\nEND:VCARD", "Alderweg 14"),
    "YAML": ("patient:\n  email: iv@gmail.com\n  notes: |\n    divorcing Henrik Aas", "divorcing Henrik Aas"),
    "HL7": ("MSH|^~\\&|A|B|C|D|20240101||ADT^A01|1|P|2.5\nPID|1||K88213^^^H^MR||Varnholt^Ilse", "K88213"),
    "LDIF": ("dn: uid=iv,dc=example\nobjectClass: person\ncarLicense: KV88213", "KV88213"),
    "MT940": (":20:STARTUMS\n:25:12345678/0532013000\n:86:166?32Ilse Varn?33holt", "Ilse Varnholt"),
    "Secret": ("apiVersion: v1\nkind: Secret\ndata:\n  signing: WnE4eEttMnBwVw==", "Zq8xKm2ppW"),
}
MARGINS = {
    "none": "{line}",
    "cat -n": "{number:6}\t{line}",
    "nl": "{number:3}  {line}",
    "arrow": "{number:6}→{line}",
    "bar": "{number:3} | {line}",
    "drawn bar": "{number:3} │ {line}",
    "grep -n": "{number}:{line}",
    "quoted": "> {line}",
    "quoted twice": "> > {line}",
    "coloured": "\x1b[32m{line}\x1b[0m",
    "grep --color": "\x1b[01;31m\x1b[K{line}\x1b[m\x1b[K",
    "grep -n --color": "\x1b[32m\x1b[K{number}\x1b[m\x1b[K\x1b[36m\x1b[K:\x1b[m\x1b[K{line}",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("margin", MARGINS)
@pytest.mark.parametrize("form", FORMS)
def test_the_value_is_learned(form, margin, line_end):
    text, value = FORMS[form]
    lines = [MARGINS[margin].format(number=n, line=line) for n, line in enumerate(text.split("\n"), 1)]
    conversation = Conversation().result("read_file", line_end.join(lines) + line_end)
    assert not conversation.passes("web_search", query=value)
    assert conversation.passes("web_search", query="weather tomorrow")
