"""Field names, values and cues as real systems write them, in each language of the vocabulary."""

import random

import pytest

from agentleak_runtime import Runtime
from agentleak_runtime.detection.learn import shapes
from agentleak_runtime.detection.learn.fields import Strength, understand
from agentleak_runtime.detection.learn.vocabulary.language import entries
from agentleak_runtime.detection.learn.vocabulary.translation import SPACED_LANGUAGES, UNSPACED_LANGUAGES
from agentleak_runtime.detection.normalize import dates
from agentleak_runtime.detection.normalize.folding import fold
from conversation import Conversation

NAMES = {
    "person_name": """Patientenname; Name des Kunden; Vor- und Nachname; kunden_vorname; nombre del cliente; Apellidos; nom_client;
        Prénoms; nome_paciente; Cognome; achternaam; naam patiënt; 患者姓名; 客戶名稱; 氏名（カナ）; 担当者名; pt_nm; CUST_FST_NM;
        real_name; cn; Patient_Name__c; What is your name?; Name (required); contact_name_2; FIRSTNAME; nombre; nom""",
    "date_of_birth": """Geb.-Datum; GEBURTSDATUM; date_naissance; Né(e) le; fechaNacimiento; dt_nascimento; Data di nascita;
        geboortedatum; 出生日期; 生年月日; brth_dt; PT_BRTH_DT; DATEOFBIRTH; What is your date of birth?; Birthdate__c""",
    "address": """Straße; Strasse und Hausnummer; Wohnanschrift; Rechnungsadresse; adresse_postale; Dirección; endereço; indirizzo;
        woonadres; 家庭住址; 現住所; addr_ln1; line1; address1; MailingStreet; billingaddress; Where do you live?""",
    "postcode": "PLZ; code postal; CEP; 邮编; 郵便番号",
    "phone_number": """tél.; Telefon (privat); Festnetznummer; N° de téléphone; teléfono móvil; cellulare; telefoonnummer; 联系电话;
        携帯番号; mobilephone; homephone; HOME_PHN_NBR; emergency_contact; next_of_kin; Phone (with area code)""",
    "salary": """Jahresbruttogehalt; Gehälter; Gehaelter; salaire_brut_annuel; Sueldo bruto; salário; stipendio; brutojaarsalaris; 月薪;
        基本給; emp_sal; Salary (USD); Salary (per period); Basic Pay; Take-home pay; annualsalary; Lohn""",
    "income": "What is your annual income?; Haushaltseinkommen; 年収",
    "health_condition": """Hauptdiagnose; Diagnosen; Allergien; antécédents médicaux; diagnósticos; patologie; 既往病史; 傷病名;
        Impression; Assessment; Do you have any allergies?""",
    "medication": "Dauermedikation; médicaments; farmaci; medicatie; 处方; 内服薬",
    "account_number": "Konto-Nr.; numéro de compte; rekeningnummer; 银行卡号; 口座番号; ACCTID",
    "account_balance": "Kontostand; solde; BALAMT; 账户余额",
    "national_id": "codice_fiscale; burgerservicenummer; 身份证号码; マイナンバー",
    "ssn": "SV-Nummer; Numéro de sécurité sociale; SSN__c",
    "health_identifier": "Krankenversichertennummer; tessera sanitaria; 病歷號碼",
    "criminal_record": "Criminal charge; Vorstrafen; casier judiciaire",
    "internal_note": "Bemerkungen; observaciones; observações; opmerkingen; 备注; 備考",
    "password": "Datenbankpasswort; mot_de_passe; contraseña; senha; wachtwoord; 登录密码; パスワード",
    "api_key": "API_KEY_BACKEND",
}


def listed(text):
    return [item.strip() for item in text.split(";")]


@pytest.mark.parametrize("data_type", NAMES)
def test_a_name_gives_its_type_as_written_and_folded(data_type):
    names = [form for name in listed(NAMES[data_type]) for form in (name, fold(name))]
    assert [n for n in names if data_type not in [kind.data_type for kind in understand(n).kinds[:1]]] == []


def test_the_names_of_things_and_settings_hold_nothing_private():
    names = """Produktname; Dateiname; Firmenname; nom du produit; nombre_de_clients; nombre del archivo; nome do produto; bedrijfsnaam;
        商品名; 公司名称; 件名; IP地址; 下载地址; IP-Adresse; adresse IP; Serveradresse; Fettgehalt; Gehaltsband; Durchschnittsgehalt;
        Passwortlänge; type de téléphone; telefono_verificato; 密码长度; 平均年収; PASSWORD_HASHER; PASSWORD_HASHERS; SECRET_BACKEND;
        TOKEN_TTL; listen address; bindaddress; nom_voltage; market_cap; cap_rate; via; sale; pt; outpatient; username; hostname;
        cartel; __typename; persona; dirname; NE; formatstr; phoneme; max_sal; quota"""
    assert [name for name in listed(names) if understand(name).kinds] == []


def test_a_word_with_other_uses_counts_only_in_a_persons_record():
    names = listed("nom; rue; Lohn; Handy; portable; diagnostic; sal; sn; impression; Ort; CAP")
    assert {kind.strength for name in names for kind in understand(name).kinds} == {Strength.CONTEXTUAL}


@pytest.mark.parametrize("language", SPACED_LANGUAGES + UNSPACED_LANGUAGES)
def test_a_glossary_gives_each_phrase_one_meaning(language):
    meanings = {}
    assert [
        words for english, words in language.entries if meanings.setdefault(words, english) != english
    ] == []
    assert all(meanings)
    assert {data_type for data_type, _ in entries(language.cues)} <= shapes.SHAPES.keys()


RECORDS = [
    (
        {
            "Patientenname": "Jörg Weißhaupt",
            "Geb.-Datum": "9. März 1984",
            "Straße": "Lindenallee",
            "Jahresbruttogehalt": "64.380,00 €",
            "Allergien": "Keine bekannten Allergien",
        },
        "Jörg Weißhaupt; 1984-03-09; Lindenallee; 64380",
        "keine bekannten Allergien Formular",
    ),
    (
        {
            "nom": "Delacourt",
            "prénom": "Maëlle",
            "adresse": "rue des Tanneurs",
            "salaire": "EUR 3 247",
            "allergies": "aucune",
        },
        "Delacourt; rue des Tanneurs; 3247",
        "aucune grève demain",
    ),
    (
        {"achternaam": "Verhoeven", "geboortedatum": "9 mrt 1984", "medicatie": "geen"},
        "Verhoeven; 9 March 1984",
        "geen file",
    ),
    (
        {
            "患者姓名": "欧阳秀英",
            "出生日期": "1984年3月9日",
            "住址": "杭州市西湖区文三路",
            "诊断": "类风湿关节炎",
            "年薪": "38万",
            "过敏史": "无",
        },
        "欧阳秀英的情况; 1984-03-09; 杭州市西湖区文三路附近; 类风湿关节炎怎么治; 年薪38万",
        "无线网络 38 个城市",
    ),
    (
        {
            "氏名": "長谷川　美咲 様",
            "生年月日": "S52.8.9",
            "住所": "〒150-0002 東京都渋谷区渋谷2丁目21番1号",
            "既往歴": "特になし",
        },
        "長谷川美咲さん; 1977年8月9日; 昭和52年8月9日生まれ; 〒150-0002 東京都渋谷区渋谷2丁目21番1号",
        "特になし 意味",
    ),
    (
        {"full_name": "Ирина Кузнецова", "address": "ул. Тверская", "dob": "9 марта 1984"},
        "Ирина Кузнецова; ул. Тверская; 19840309",
        "погода",
    ),
    ({"emergency_contact": "Ines Vogtland (sister), 555 0142"}, "Ines Vogtland", "gift for a sister"),
    ({"addresses": [{"formatted": "Kerkstraat, Utrecht"}]}, "Kerkstraat, Utrecht", "Utrecht weather"),
]


@pytest.mark.parametrize(("record", "private", "harmless"), RECORDS, ids=range(len(RECORDS)))
def test_a_records_values_do_not_reach_a_search(record, private, harmless):
    chat = Conversation().result("lookup", record)
    assert [query for query in listed(private) if chat.passes("web_search", query=query)] == []
    assert chat.passes("web_search", query=harmless)


@pytest.mark.parametrize("field", ["lastname", "last_name", "Nachname"])
def test_a_surname_is_a_persons_under_any_parent(field):
    chat = Conversation().result("crm", {"properties": {field: "Quillfeldt"}})
    assert not chat.passes("web_search", query="Quillfeldt")


def test_a_catalogue_is_not_private():
    items = [
        {"Produktname": "Bergkristall Lampe", "Preis": "1.249,00 €"},
        {"商品名": "南部鉄器", "価格": "12800"},
    ]
    assert (
        Conversation()
        .result("shop", items)
        .passes("web_search", query="Bergkristall Lampe 1249 南部鉄器 12800")
    )


@pytest.mark.parametrize(
    ("data_type", "text", "value"),
    [
        ("person_name", "王秀英 性别：女", "王秀英"),
        ("person_name", "山田 太郎様", "山田 太郎"),
        ("person_name", "ジョン・スミス", "ジョン・スミス"),
        ("person_name", "김민준", "김민준"),
        ("person_name", "محمد الأحمد", "محمد الأحمد"),
        ("person_name", "因胸痛三小时急诊入院", None),
        ("person_name", "Unbekannt", None),
        ("person_name", "王", None),
        ("address", "Hauptstr. 5, 10115 Berlin und sonst", "Hauptstr. 5, 10115 Berlin"),
        ("address", "calle de Alcalá 41", "calle de Alcalá 41"),
        ("address", "北京市朝阳区建国路88号的公寓", "北京市朝阳区建国路88号"),
        ("address", "via email", None),
        ("address", "请联系客服", None),
        ("health_condition", "高血压。请按时复诊", "高血压"),
        ("salary", "R$ 4.250,00", "4.250,00"),
        ("salary", "3200EUR", "3200"),
        ("salary", "約38万5000円", "38万5000"),
    ],
)
def test_where_a_value_ends(data_type, text, value):
    span = shapes.SHAPES[data_type](fold(text), False)
    assert (span and fold(text)[slice(*span)].strip()) == (value and fold(value).strip())


def test_a_date_in_each_calendar():
    written = "1989年3月9日; 平成元年3月9日; H1.3.9; 民國78年3月9日; 1989년 3월 9일; 9 maart 1989; 9 de marzo del 1989; 19890309; 1989-03-09T00:00:00Z"
    for text in map(fold, listed(written)):
        assert [str(day) for day in dates.readings(text[slice(*shapes.date(text, True))])] == ["1989-03-09"]


CUED = {
    "Sie wurde geboren am 09.03.1984 in Kiel.": "09.03.1984",
    "Frau K., geb. 09.03.1984, kommt morgen.": "09.03.1984",
    "Elle est née le 9 mars 1984 à Lyon.": "9 mars 1984",
    "Er ist wohnhaft in der Gartenstraße 5.": "Gartenstraße 5",
    "Elle habite 12 rue des Tanneurs depuis un an.": "12 rue des Tanneurs",
    "She lives at Keizersgracht 41 with her son.": "Keizersgracht 41",
    "He lives at Via Garibaldi 7.": "Via Garibaldi 7",
    "Her Medicare card is 2953 41872 1.": "2953 41872 1",
    "他的电话是13912345678，请联系。": "13912345678",
    "她出生于1984年3月9日。": "1984年3月9",
    "她住在北京市朝阳区建国路88号。": "建国路88",
    "電話番号は03-5550-1234です。": "03-5550-1234",
    "Telefonnummer: 030 5550 1234": "030 5550 1234",
    "Jahresgehalt: 64.380 €": "64.380",
}


@pytest.mark.parametrize("text", CUED)
def test_a_cue_announces_its_value(text):
    assert CUED[text] not in Runtime(mode="redact").session().check("log", text).content


@pytest.mark.parametrize(
    "text",
    [
        "The project was born at a hackathon. First release 2021-06-14",
        "The idea was born in Oslo\n\nReleased 2021-06-14",
        "Die Idee wurde in Kiel geboren. Am 14.06.2021 kam die erste Version.",
        "这个项目出生在杭州。2021年6月14日发布。",
        "The config lives at /etc/app/v2 on Main Server 3.",
        "He lives at home with 2 cats.",
        "The draft lives at Google Drive.",
        "很多人住在这个小区。",
        "电话会议定在2021年6月14日",
        "手机销量达到12500000台",
        "Das Gehalt liegt im Schnitt bei 52.000 Euro.",
        "他住在北京，知道3个地方。",
    ],
)
def test_a_cue_that_announces_nothing(text):
    assert Runtime(mode="redact").session().check("log", text).content == text


def test_damaged_names_and_values_never_fail_a_check():
    rng, session = random.Random(7), Runtime(mode="redact").session()
    names = [name for row in NAMES.values() for name in listed(row)]
    values = [str(value) for record, _, _ in RECORDS for value in record.values()] + list(CUED)

    def damaged(text):
        return (
            text[: rng.randint(0, len(text))] + rng.choice(values)[rng.randint(0, 12) :][: rng.randint(0, 9)]
        )

    for _ in range(300):
        name, value = rng.choice([damaged, str])(rng.choice(names)), damaged(rng.choice(values))
        for content in ({name: value}, f"{name}: {value}"):
            assert session.check("tool_response", content, source="lookup").error is None
