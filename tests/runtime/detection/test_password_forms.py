"""Passwords as people and generators make them, and the references and code that stand in their place."""

import base64
import json
import random
import string

import pytest

from conversation import Conversation

PASSWORDS = """zx8{q}Lm#4 v1.2-Zq8xK! $unshine $uperSecret $ECRET99 BLUE42_FALCON blue/falcon7 ilovemypassword
    MySecretPassword! mango.tiger(Blue k9${w*Lq7 Qz7{{mv2 %love%""".split()
REFERENCES = [
    "${DB_PASSWORD}", "${DB_PASSWORD:-${FALLBACK}}", "{{ vault_password }}", "${{ secrets.LEDGER }}",
    "app-${stage}-login", "$DB_PASSWORD_2", "$dbPass", "$(cat pw)", "<%= pw %>", "changeme", "argon2id",
]  # fmt: skip
FORMS = {
    "json": lambda value: json.dumps({"password": value}),
    "yaml": lambda value: "db:\n  user: tally\n  password: '{}'\n".format(value.replace("'", "''")),
    "env": lambda value: f"DB_USER=tally\nDB_PASSWORD={value}\n",
    "url": lambda value: f"postgres://tally:{value}@db.internal/ledger",
}
WORDS = "sunshine falcon mango winter fjord pepper love my secret password key admin river".split()
LEET = str.maketrans("asoei", "@$03!")
SEED = "gravity lumber orbit velvet cactus ribbon tunnel hazard pigeon walnut ethics saddle"
RANDOM = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=30))
HEX = random.Random(2).randbytes(16).hex()


def is_learned(source, value):
    return not Conversation().result("read_file", source).passes("web_search", query=f"error {value} today")


def generated(chance):
    words = [chance.choice([str.lower, str.title, str.upper])(word) for word in chance.sample(WORDS, 3)]
    symbol = chance.choice(string.punctuation)
    return chance.choice(
        [
            "".join(chance.choices(string.printable[:94], k=chance.randint(6, 32))),
            f"{words[0]}{chance.randrange(1000, 2030)}{symbol}",
            symbol.join(words),
            "".join(words).translate(LEET),
            "".join(words),
        ]
    )


@pytest.mark.parametrize("form", ["json", "yaml", "env"])
@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_may_look_like_code(form, password):
    assert is_learned(FORMS[form](password), password)


def test_a_password_in_a_url_may_hold_braces():
    assert is_learned(FORMS["url"]("Hunter{x}9q"), "Hunter{x}9q")


@pytest.mark.parametrize("form", ["json", "yaml", "env"])
@pytest.mark.parametrize("reference", REFERENCES)
def test_a_whole_reference_or_a_default_is_no_password(form, reference):
    assert Conversation().passes("web_search", query=FORMS[form](reference))
    assert not is_learned(FORMS[form](reference), reference)


@pytest.mark.parametrize(("form", "least"), [("json", 198), ("yaml", 198), ("env", 194), ("url", 174)])
def test_nearly_all_generated_passwords_are_caught(form, least):
    chance = random.Random(5)
    passwords = [generated(chance) for _ in range(200)]
    assert sum(each not in Conversation().reply(FORMS[form](each)) for each in passwords) >= least


def kubernetes_secret(key, value):
    return {"kind": "Secret", "data": {key: base64.b64encode(value.encode()).decode()}}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *((key, "marlinspike") for key in (".env", "prod.env", "DB_PASSWORD_PROD_DB", "token-name")),
        *(("root-login", value) for value in ("Zq8xKm2ppW", "marlin!spike")),
    ],
)
def test_the_ending_of_a_key_does_not_exempt_a_kubernetes_secret(key, value):
    assert is_learned(kubernetes_secret(key, value), value)


@pytest.mark.parametrize(
    ("key", "value"),
    [("root-login", "tally_svc"), ("APP_ENV", "staging-eu"), ("keycloak-host", "sso.internal")],
)
def test_a_setting_in_a_kubernetes_secret_stays_free(key, value):
    assert not is_learned(kubernetes_secret(key, value), value)


@pytest.mark.parametrize(
    ("source", "secret"),
    [
        (f"[maps]\nkey = {RANDOM}\n", RANDOM),
        (f'[maps]\r\n  key = "{RANDOM}"\r\n', RANDOM),
        (f"key={RANDOM}", RANDOM),
        (f"weather_key = {HEX}", HEX),
        ("get(url, auth=('svc', 'Wint3r-Fj0rd-88'))", "Wint3r-Fj0rd-88"),
        ("smtp.login('a@b.example', 'kQ7vv2Lm9xTz')", "kQ7vv2Lm9xTz"),
        ('HTTPBasicAuth(\n    user,\n    "kQ7vv2Lm9xTz",\n)', "kQ7vv2Lm9xTz"),
        ('DriverManager.getConnection(url, "svc", "kQ7vv2Lm9xTz");', "kQ7vv2Lm9xTz"),
        ({"mnemonic": SEED.split()}, SEED),
        (json.dumps({"seed_phrase": SEED.split(), "network": "main", "coin": "ether"}), SEED),
    ],
)
def test_a_secret_in_a_setting_a_call_or_a_list_is_learned(source, secret):
    assert is_learned(source, secret)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ('key = "network/Prod2/terraform.tfstate"', "network/Prod2/terraform.tfstate"),
        (f'<Row key="{RANDOM}" />', RANDOM),
        ({"key": RANDOM}, RANDOM),
        ({"cache_key": HEX, "agent_key": HEX}, HEX),
        ("smtp.login(user, password)\nget(url, auth=('user', 'password'))", "password"),
        ("client.login('svc', '${SMTP_PASSWORD}')", "SMTP_PASSWORD"),
        ("plugin('svc', 'Render2Html')", "Render2Html"),
        ("$password = $row;\n'password' => $request,", "$request"),
        ("DB_PASSWORD=os.environ['LEDGER']", "os.environ['LEDGER']"),
        ({"tags": SEED.split()}, SEED),
        ({"mnemonic": SEED.split()}, "velvet"),
        ({"seed": 7, **dict.fromkeys(SEED.split(), 1)}, SEED),
    ],
)
def test_what_only_resembles_one_is_not(source, word):
    assert not is_learned(source, word)
