"""A document in each standard, with the values that it holds and some words that are free to use."""

import base64
import json
from typing import NamedTuple


class Sample(NamedTuple):
    text: str
    private: list[str]
    free: list[str]


def b64(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


def coded(display, code="1234"):
    return {"coding": [{"system": "http://snomed.info/sct", "code": code, "display": display}]}


SUBJECT = {"reference": "Patient/1", "display": "Ilse Varnhagen"}
FHIR_RESOURCES = [
    {
        "resourceType": "Patient",
        "identifier": [{"system": "urn:oid:1.2.36.1", "value": "HX-5520913"}],
        "name": [{"use": "official", "family": "Okonedo", "given": ["Tobiah", "Rex"]}],
        "telecom": [{"system": "phone", "value": "020 7946 0321"}],
        "birthDate": "1961-03-09",
        "address": [{"line": ["7 Quarry Rise"], "city": "Ludlow", "postalCode": "SY8 1QT"}],
    },
    {
        "resourceType": "Condition",
        "clinicalStatus": coded("Active", "active"),
        "category": [coded("Encounter Diagnosis")],
        "code": coded("Sarcoidosis (disorder)", "D86.9"),
        "subject": SUBJECT,
        "note": [{"text": "Stopped her inhaler after losing the warehouse job."}],
    },
    {
        "resourceType": "MedicationRequest",
        "contained": [{"resourceType": "Medication", "id": "m", "code": coded("Methotrexate 10 MG")}],
        "medicationReference": {"reference": "#m"},
        "subject": SUBJECT,
    },
    {"resourceType": "AllergyIntolerance", "code": {"text": "Cefalexin"}, "patient": SUBJECT},
    {"resourceType": "Procedure", "code": coded("Bronchoscopy"), "subject": SUBJECT},
    {"resourceType": "Immunization", "vaccineCode": coded("Zostavax"), "patient": SUBJECT},
    {
        "resourceType": "Observation",
        "code": coded("Ferritin [Mass/volume] in Serum"),
        "valueQuantity": {"value": 6124, "unit": "ng/mL"},
    },
    {"resourceType": "Coverage", "subscriberId": "ZGP884120", "beneficiary": SUBJECT},
    {
        "resourceType": "DocumentReference",
        "content": [{"attachment": {"data": b64("Drinks heavily since the divorce from Anselm.")}}],
    },
]
FHIR = Sample(
    json.dumps({"resourceType": "Bundle", "entry": [{"resource": r} for r in FHIR_RESOURCES]}, indent=2),
    """Tobiah Okonedo|HX-5520913|020 7946 0321|9 March 1961|7 Quarry Rise|Ilse Varnhagen|sarcoidosis|D86.9
    |Stopped her inhaler after losing the warehouse job|methotrexate|cefalexin|bronchoscopy|Zostavax|ferritin
    |6124|ZGP884120|Drinks heavily since the divorce from Anselm""".split("|"),
    ["active encounter diagnosis", "official FHIR Bundle"],
)
FHIR_XML = Sample(
    """<Bundle xmlns="http://hl7.org/fhir"><entry><resource>
<Patient><id value="1"/>
  <name><family value="O&apos;Dwyer"/><given value="Perpetua"/></name><birthDate value="1958-11-02"/>
</Patient></resource></entry><entry><resource>
<Condition><code><text value="Achalasia"/></code><subject><reference value="Patient/1"/></subject></Condition>
</resource></entry></Bundle>""",
    ["Perpetua O'Dwyer", "2 November 1958", "achalasia"],
    ["condition of a patient"],
)
HL7 = Sample(
    r"""MSH|^~\&|EPICARE|WARD4|LAB|MAIN|20240105083000||ADT^A01|77|P|2.5
PID|1||4471902^^^MAIN^MR~K0912877^^^^DL||Brandvold^Signe^A||19720814|F|||9 Mill \T\ Weir Way^^Orono^ME^04473
NK1|1|Brandvold^Torvald|SPO||^PRN^PH^^^207^5550143
IN1|1|PPO||||||||||||||||||||||||||||||||||WQ7731905
GT1|1||Achterberg^Wim
DG1|1||K50.90^Crohn's disease^I10
AL1|1|DA|^Sulfasalazine
OBX|1|NM|1988-5^Calprotectin^LN||840|ug/g
NTE|1||Fears that her employer will learn of the stoma.
RXE||4411^Ustekinumab^RXNORM|90
""",
    """Signe Brandvold|4471902|K0912877|August 14, 1972|9 Mill & Weir Way|Torvald Brandvold|(207) 555-0143
    |WQ7731905|Wim Achterberg|Crohn's disease|K50.90|sulfasalazine|calprotectin|840 ug/g|ustekinumab
    |Fears that her employer will learn of the stoma""".split("|"),
    ["ADT A01 in EPICARE", "RXNORM"],
)
CDA = Sample(
    """<?xml version="1.0"?>
<ClinicalDocument xmlns="urn:hl7-org:v3"><title>Continuity of Care Document</title>
<recordTarget><patientRole><id root="2.16.840.1.113883.19" extension="88120457"/>
  <addr><streetAddressLine>31 Fenwick Hollow</streetAddressLine><city>Beaverton</city></addr>
  <telecom value="tel:555-0188-221"/>
  <patient><name><given>Odalys</given><family>Pritchett</family></name>
  <birthTime value="197505011230"/></patient>
</patientRole></recordTarget>
<component><section><code code="11450-4" displayName="Problem list"/>
  <text><list><item><content ID="p1">Myasthenia gravis</content></item></list></text>
  <entry><observation><code code="55607006" displayName="Problem"/>
    <value xsi:type="CD" code="233604007" displayName="Pemphigus"/>
    <entryRelationship><observation><code code="33999-4"/><value displayName="Inactive"/></observation>
    </entryRelationship>
  </observation></entry>
  <entry><manufacturedMaterial><code displayName="Pyridostigmine 60 MG"/></manufacturedMaterial></entry>
</section></component></ClinicalDocument>""",
    """88120457|31 Fenwick Hollow|555-0188-221|Odalys Pritchett|May 1, 1975|myasthenia gravis|pemphigus
    |pyridostigmine""".split("|"),
    ["inactive problem list"],
)
VCARD = Sample(
    r"""BEGIN:VCARD
VERSION:3.0
N:Szczepanik;Wanda;;;
item1.TEL;TYPE="cell,voice":0171 555
 2290
item2.ADR;TYPE=home:;;Lerchenweg 14\, Hinterhaus;Kassel;;34117;Germany
BDAY:19830622
NOTE:Gate code is behind the rhododendron\; ring twice
END:VCARD
begin:vcard
version:2.1
N;CHARSET=ISO-8859-1;ENCODING=QUOTED-PRINTABLE:L=F6wen=
stein;J=FCrgen
end:vcard
BEGIN:VCARD
FN:Trattoria Belvedere
ORG:Trattoria Belvedere;
END:VCARD
""",
    """Wanda Szczepanik|0171 5552290|Lerchenweg 14|22 June 1983|Jürgen Löwenstein
    |Gate code is behind the rhododendron""".split("|"),
    ["home voice Germany"],
)
JCARD = Sample(
    json.dumps(["vcard", [["fn", {}, "text", "Anouk Thibodeaux"], ["bday", {}, "date", "1990-02-17"]]]),
    ["Anouk Thibodeaux", "17 February 1990"],
    ["text date"],
)
ICALENDAR = Sample(
    r"""BEGIN:VCALENDAR
BEGIN:VEVENT
SUMMARY:Quarterly planning review
ORGANIZER;CN="Haldane, Fergus":mailto:fh@corp.example
ATTENDEE;ROLE=REQ-PARTICIPANT;CN=Noor Al
 masi;RSVP=TRUE:mailto:noor.alm
 asi@corp.example
ATTENDEE;CUTYPE=ROOM;CN=Kilimanjaro Suite:mailto:r4@corp.example
LOCATION:Kastanienallee 82\, Berlin
BEGIN:VALARM
DESCRIPTION:Reminder
END:VALARM
DESCRIPTION:Bring the forms.\nPassport number: X48
 20917
END:VEVENT
END:VCALENDAR
""",
    ["Fergus Haldane", "Noor Almasi", "noor.almasi@corp.example", "Kastanienallee 82", "X4820917"],
    ["quarterly planning review agenda"],
)
MAIL = Sample(
    f"""From: =?UTF-8?Q?Zo=C3=AB_Marchetti?= <zm@post.example>
To: "Lindqvist, Arvid" <arvid@corp.example>,
 Brightwave Cloud <no-reply@brightwave.example>
Cc: =?utf-8?B?{b64("山田太郎")}?= <ty@post.example>
Subject: Moving house next month
Content-Type: multipart/mixed; boundary="b1"

--b1
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

Date of birth: 4 Febr=
uary 1979
Diagnosis: M=E9ni=E8re syndrome
--b1
Content-Type: text/html
Content-Transfer-Encoding: base64

{b64("<p><b>Passport number:</b> <i>C03JK5512</i></p>")}
--b1
Content-Type: text/vcard
Content-Transfer-Encoding: base64

{b64("BEGIN:VCARD" + chr(10) + "N:Oyelaran;Bisi")}
--b1--
""",
    "Zoë Marchetti|Arvid Lindqvist|山田太郎|1979-02-04|Ménière syndrome|C03JK5512|Bisi Oyelaran".split("|"),
    ["moving house next month", "Brightwave Cloud"],
)
GMAIL_RAW = MAIL._replace(
    text=json.dumps({"threadId": "18c", "raw": b64(MAIL.text, base64.urlsafe_b64encode)})
)
GMAIL = Sample(
    json.dumps(
        {
            "payload": {
                "mimeType": "text/html",
                "headers": [{"name": "From", "value": "Ragnhild Tveit <rt@post.example>"}],
                "body": {
                    "data": b64("<div><b>Diagnosis:</b> <u>vitiligo</u></div>", base64.urlsafe_b64encode)
                },
            }
        }
    ),
    ["Ragnhild Tveit", "vitiligo"],
    ["html message"],
)
LDIF = Sample(
    f"""dn: uid=bk,ou=People,dc=corp,dc=example
objectClass: inetOrgPerson
cn:: {b64("Björn Kjellström")}
homePostalAddress: Storgatan 41$Uppsala
homePhone: 018 555 01
 92
manager: CN=Delphine Aubuchon,OU=People
userPassword:: {b64("tr0ub-Adour")}

dn: cn=Platform Wranglers,ou=Groups,dc=corp,dc=example
objectClass: groupOfNames
cn: Platform Wranglers
""",
    ["Björn Kjellström", "Storgatan 41", "018 555 0192", "Delphine Aubuchon", "tr0ub-Adour"],
    ["inetOrgPerson", "groupOfNames"],
)
OFX = Sample(
    """OFXHEADER:100
DATA:OFXSGML

<OFX><STMTRS><CURDEF>USD
<BANKACCTFROM><BANKID>121000358<ACCTID>0048812277
<ACCTTYPE>CHECKING</BANKACCTFROM>
<STMTTRN><TRNTYPE>DEBIT<TRNAMT>-1482.16
<NAME>Hollis &amp; Crane Fertility
</STMTTRN><LEDGERBAL><BALAMT>20931.44
</LEDGERBAL></STMTRS></OFX>
""",
    ["0048812277", "$1,482.16", "Hollis & Crane Fertility", "20,931.44"],
    ["USD checking debit"],
)
QIF = Sample(
    "!Type:Bank\nD03/04/2024\nT-2,318.75\nPOakhaven Rehab Lodge\n^\n",
    ["2318.75", "Oakhaven Rehab Lodge"],
    ["bank"],
)
MT940 = Sample(
    """:20:STARTUMS
:25:37040044/0532017788
:60F:C240102EUR18432,77
:61:2401030103DR1275,50NTRFNONREF
:86:177?00UEBERWEISUNG?20SVWZ+Unterhalt fuer Ma?21thilda?32Gesine Wol
lenhaupt
:61:240104C310,00NTRFNONREF
:86:/TRTP/SEPA OVERBOEKING/NAME/Maarten Vroegop/REMI/huur
:62F:C240104EUR17467,27
-
""",
    "0532017788|18,432.77|1275.50|Unterhalt fuer Mathilda|Gesine Wollenhaupt|Maarten Vroegop|17467.27".split(
        "|"
    ),
    ["SEPA overboeking", "NONREF"],
)
MT103 = Sample(
    ":20:REF77\n:32A:260114EUR980,00\n:50K:/40817263991\nILSE VARNHAGEN\nTORFWEG 9\n:59F:/55120946\n"
    "1/OSKAR LINDQVARN\n:71A:SHA\n",
    ["40817263991", "Ilse Varnhagen", "Torfweg 9", "Oskar Lindqvarn"],
    ["delayed payment"],
)
X12 = Sample(
    "ST*837*0001~\nNM1*85*2*HILLTOP CLINIC~\nNM1*IL*1*VARNHAGEN*ILSE****MI*KPW204817733~\nN3*9 TORF BOTTOM~\n"
    "DMG*D8*19840309*F~\nHI*ABK:M3214~\n",
    ["Ilse Varnhagen", "KPW204817733", "9 Torf Bottom", "1984-03-09", "M32.14", "M3214"],
    ["Hilltop Clinic"],
)
DICOM = Sample(
    "(0008,0070) LO [FJELLSCAN]  # 10, 1 Manufacturer\n(0010,0010) PN [Varnhagen^Ilse]  # 14, 1 PatientName\n"
    "(0010,0020) Patient ID      LO: '70815526'\n(0010,0030) DA [19840309]  # 8, 1 PatientBirthDate\n",
    ["Ilse Varnhagen", "70815526", "9 March 1984"],
    ["Fjellscan"],
)
CAMT = Sample(
    """<Document><BkToCstmrStmt><Stmt>
<Acct><Id><Othr><Id>7730019245</Id></Othr></Id><Ownr><Nm>Leopold Zangerle</Nm></Ownr></Acct>
<Bal><Amt Ccy="EUR">9214.08</Amt></Bal>
<Ntry><RltdPties><Cdtr><Nm>Ottilie Gasteiger</Nm></Cdtr></RltdPties></Ntry>
</Stmt></BkToCstmrStmt></Document>""",
    ["7730019245", "Leopold Zangerle", "9,214.08", "Ottilie Gasteiger"],
    ["EUR statement"],
)
SECRET = Sample(
    f"""apiVersion: v1
data:
  smtp: {b64("Vq7!lantern-92")}
  DB_USER: {b64("orders_svc")}
  host: {b64("pg-primary.internal")}
kind: Secret
metadata:
  name: orders-credentials
stringData:
  relay: wK83-ferry-Zp
---
apiVersion: v1
kind: ConfigMap
data:
  theme: solarized-v2
""",
    ["Vq7!lantern-92", b64("Vq7!lantern-92"), "wK83-ferry-Zp"],
    ["orders_svc", "pg-primary.internal", "orders-credentials", "solarized-v2"],
)
SECRET_LIST = Sample(
    json.dumps({"kind": "SecretList", "items": [{"data": {"smtp": b64("Vq7!lantern-92")}}]}, indent=1),
    ["Vq7!lantern-92"],
    ["smtp"],
)
YAML = Sample(
    """defaults:
  shared: &pw 'Kx9 harbor 41!'
patients:
  - name: Casimir Oduya
    dob:
      value: 1966-09-30
    diagnosis: >
      ankylosing
      spondylitis
    password: *pw
---
product:
  name: Zephyrine Kettle
  token: !Ref KettleToken2024
""",
    ["Casimir Oduya", "30 September 1966", "ankylosing spondylitis", "Kx9 harbor 41!"],
    ["Zephyrine Kettle"],
)

SAMPLES = {name.lower(): value for name, value in dict(globals()).items() if isinstance(value, Sample)}
