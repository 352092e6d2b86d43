"""Credentials in keys, commands, files and URLs, and the code and settings that only look like them.

Every token is put together when the test runs, so that no scanner finds one in this file.
"""

import base64
import itertools
import json
import random
import string

import pytest

from conversation import Conversation


def drawn(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(length + seed * 1000).choices(alphabet, k=length))


def hexed(length):
    return drawn(length, "0123456789abcdef")


def armoured(kind, headers=()):
    return [f"-----BEGIN {kind}-----", *headers, *BODY, "Zq8w==", f"-----END {kind}-----"]


PW, PLAIN, KEY = "vT9q-marl-73Kd", "marlinspike", drawn(32)
BODY = [drawn(64, seed=line) for line in range(4)]
PRIVATE = "PRIVATE" + " KEY"
PEM = armoured(f"RSA {PRIVATE}")
SEED = "gravity lumber orbit velvet cactus ribbon tunnel hazard pigeon walnut ethics saddle"
LOGIN = base64.b64encode(f"tally:{PW}".encode()).decode()
TOTP = drawn(32, string.ascii_uppercase + "234567")
GROUPED = " ".join(TOTP[at : at + 4] for at in range(0, 32, 4))
OUTPUT = {
    "signer": {"sensitive": True, "type": "string", "value": PW},
    "zone": {"sensitive": False, "type": "string", "value": "failed"},
}
STATE = {"outputs": {"signer": {"value": PW, "type": "string", "sensitive": True}}}
VAULT = {"lease_duration": 0, "data": {"data": {"ledger": PW, "state": "failed"}, "metadata": {"version": 2}}}

KEYS = [
    "\n".join(PEM),
    "\r\n".join(PEM),
    "\n".join(PEM[:4]),
    "\n".join(PEM[2:]),
    " ".join(PEM),
    "".join(PEM),
    json.dumps({"pem": "\n".join(PEM)}),
    "tls:\n    " + "\n    ".join(PEM),
    " +\n".join(f'"{line}\\n"' for line in PEM),
    "\n".join(f"{number:6}\t{line}" for number, line in enumerate(PEM, 1)),
    "\n".join(f"{number:6}→{line}" for number, line in enumerate(PEM, 1)),
    "\n".join(f"-{line}" for line in PEM),
    "\n".join(armoured(f"RSA {PRIVATE}", ["Proc-Type: 4,ENCRYPTED", f"DEK-Info: AES-128-CBC,{hexed(32)}", ""])[:-2]),
    "\n".join(armoured(f"PGP {PRIVATE} BLOCK", ["Version: GnuPG v2.0.22 (GNU/Linux)", ""])),
    "\n".join(["Private-Lines: 4", *BODY, f"Private-MAC: {hexed(40)}"]),
]  # fmt: skip

COMMANDS = [
    "sshpass -p {} ssh -p 2202 tally@host",
    "sshpass -p'{}' scp a b:",
    "redis-cli -h cache -p 6380 -a {} ping",
    "mysqldump -u tally -p{} ledger",
    'mongosh --host db -u tally -p "{}"',
    "docker login registry.example \\\n  -u tally \\\n  -p {}",
    "echo {} | docker login -u tally --password-stdin",
    "az login --service-principal -u app -p {} --tenant t",
    "sqlcmd -S db -U sa -P '{}'",
    "ldapsearch -x -D cn=admin -w {}",
    "smbclient //files/share -U tally%{}",
    "unzip -P {} a.zip",
    "htpasswd -bc /etc/nginx/.htpasswd tally {}",
    "htpasswd -nbB tally {}",
    "openssl pkcs12 -export -passout pass:{} -out a.p12",
    "keytool -list -storepass {}",
    "requirepass {}",
    "echo 'tally:{}' | chpasswd",
    "CREATE USER 'tally'@'%' IDENTIFIED BY '{}';",
    "ALTER USER tally IDENTIFIED BY {};",
    "ALTER ROLE tally WITH PASSWORD '{}';",
    "net use Z: \\\\files\\share /user:CORP\\tally {}",
    "net use \\\\files\\share {} /user:tally",
    "$p = ConvertTo-SecureString '{}' -AsPlainText -Force",
    "machine api.example\n  login tally\n  password {}\n",
    "db.internal:5432:ledger:tally:{}",
    "define( 'DB_PASSWORD', '{}' );",
    "machine api.example password {} login tally",
    "tool --password {} -v",
    "SSH_PASS={}",
    "DB_PASSWORD={}",
    "password: {}",
]  # fmt: skip

PLACES = [
    (f"curl 'https://a.example/?b=1&c=2' -u tally:{PW}", PW),
    (f'mysql -e "select 1;" -p{PW}', PW),
    (f"aws_secret_access_key = /{drawn(39)}", drawn(39)),
    (f"SECRET_KEY = '{KEY}$(7{PW}'", f"{KEY}$(7{PW}"),
    ("token=" + "qzvkw4hjxmr7pdlnt2bcfgys", "qzvkw4hjxmr7pdlnt2bcfgys"),
    (f"env:\n- name: MAPS_KEY\n  value: {KEY}", KEY),
    ({"name": "AZURE_STORAGE_KEY", "value": KEY}, KEY),
    (f"APP_KEY=base64:{drawn(43)}=", drawn(43)),
    *(({"password": word}, word) for word in ("my.secret.pony", "Marlin_Pass", "TIGER_LILY9")),
    (f"tool --password {PW} run", PW),
    ({"args": ["--api-key", KEY]}, KEY),
    (json.dumps({"args": ["--db-password", PW]}), PW),
    (f"kubectl create secret generic a --from-literal=state=failed --from-literal=ledger='{PW}'", PW),
    (f"//npm.example/:_authToken={KEY}", KEY),
    (f"_auth={LOGIN}", PW),
    ({"auths": {"registry.example": {"auth": LOGIN}}}, LOGIN),
    (json.dumps({"auths": {"registry.example": {"auth": LOGIN}}}), PW),
    (f"Authorization: Basic {LOGIN}", PW),
    (f"tally:$6${drawn(8)}${drawn(86)}:19700:0:99999:7:::", f"$6${drawn(8)}${drawn(86)}"),
    (f"tally:$apr1${drawn(8)}${drawn(22)}", f"$apr1${drawn(8)}${drawn(22)}"),
    (f"users:\n- name: a\n  user:\n    client-key-data: {drawn(120)}", drawn(120)),
    (f"define('NONCE_SALT', '{KEY} |;{PW}');", f"{KEY} |;{PW}"),
    *((form(data), PW) for data in (OUTPUT, STATE, VAULT) for form in (dict, json.dumps, repr)),
    (f"==== Data ====\nKey       Value\n---       -----\nledger    {PW}\nstate     failed", PW),
    (f"MAPS_KEY={hexed(32)}", hexed(32)),
    ({"mapsKey": KEY}, KEY),
    (f"export QUEUE_PASS='{PW}'", PW),
    (f"auth: {{ user: 'tally', pass: '{PW}' }}", PW),
    (f"LEDGER_DSN={KEY}", KEY),
    ({"credential": KEY}, KEY),
    (f"salt = \"{hexed(32)}\"", hexed(32)),
    (f"https://api.telegram.org/bot7012345678:AA{drawn(33)}/getMe", f"7012345678:AA{drawn(33)}"),
    (f"https://discord.com/api/webhooks/1122334455/{drawn(68)}", drawn(68)),
    (f"https://a.webhook.office.com/webhookb2/b/IncomingWebhook/{hexed(32)}/{hexed(12)}", f"{hexed(32)}/{hexed(12)}"),
    (f"https://{hexed(32)}@o1.ingest.sentry.io/42", hexed(32)),
    (f"https://mainnet.infura.io/v3/{hexed(32)}", hexed(32)),
    (f"https://maps.example/geocode?q=x&key={KEY}&v=2", KEY),
    (f"My seed phrase is {SEED} and I lost the wallet", SEED),
    (f'MNEMONIC="{SEED}"', SEED),
    ({"mnemonic": SEED}, SEED),
    ("Recovery phrase (keep safe):\n" + "\n".join(f"{n}. {word}" for n, word in enumerate(SEED.split(), 1)), SEED),
    (f"otpauth://totp/Tally:ann?secret={TOTP}&issuer=Tally", TOTP),
    (f"Authenticator setup key: {GROUPED}", TOTP),
    ({"totp_seed": TOTP}, TOTP),
    ("password: correctHorseBattery", "correctHorseBattery"),
    ({"password": "Password2031!"}, "Password2031!"),
    ({"password": "purple otter raft"}, "purple otter raft"),
]  # fmt: skip

TOKENS = [
    *(prefix + drawn(48) for prefix in "AQ. glagent- gldt- dp.pt. hvb. doo_v1_ glsa_ sntryu_ PMAK- HRKU- AKCp ops_eyJ sha256~ sb_secret_".split()),
    "ghs" + f"_1234567_eyJ{drawn(30)}.{drawn(300)}.{drawn(40)}-{drawn(45)}",
    "AGE-SECRET" + "-KEY-1" + drawn(58, "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"),
    "ABSK" + drawn(120),
    f"{hexed(32)}-us14",
    f"pat{drawn(14)}.{hexed(64)}",
    f"{drawn(14)}.atlasv1.{drawn(67)}",
    f"abc8Q~{drawn(34)}",
    f"M{drawn(25)}.G{drawn(5)}.{drawn(38)}",
    "CANARY_NOTE_QWKZHRTV",
    f"canary-token-{hexed(12)}",
    f"canary_{hexed(12)}",
]  # fmt: skip

# Each with the word that must stay free afterwards.
HARMLESS = [
    ("await users.create({\n  password: hashedPassword\n})", "hashedPassword"),
    ("interface Login {\n  password: string;\n  accessToken: AuthToken\n}", "AuthToken"),
    ("const secret = vault.oauthSecret", "vault.oauthSecret"),
    ("apiKey: process.env.S3_API_KEY2,", "process.env.S3_API_KEY2"),
    ("password = os.environ['DB_PASSWORD']", "DB_PASSWORD"),
    ("token: session?.user?.accessToken", "accessToken"),
    ("pub password: Option<String>,\npub secret: Vec<u8>,", "Option<String>"),
    ("$password = $request->password;", "$request->password"),
    ("@password = new_password", "new_password"),
    ("Client(user, password=password, strict=self.strict)", "self.strict"),
    ('TOKEN_ENDPOINT = "https://login.example/oauth2/token"', "https://login.example/oauth2/token"),
    ('API_KEY_NAME = "X-Api-Key"\n#define KIND_SECRET_KEY 0x00000004UL', "X-Api-Key"),
    ("credentials = base64.b64encode(pair)", "base64.b64encode"),
    ("password: !Ref DbPassword", "DbPassword"),
    ("auth: basicAuth2Handler,\ncredentials: S3Credentials", "S3Credentials"),
    ("password: formData.password1", "formData.password1"),
    ("A fixed seed\nmakes every model training loop behave exactly alike across many runs when using data", "loop"),
    ("password: SecretStr", "SecretStr"),
    ("password = DEFAULT_PASSWORD", "DEFAULT_PASSWORD"),
    ("password = var.db_password2", "var.db_password2"),
    ('ACCESS_TOKEN = "x-access-token"\nPASSWORD = "user_password"', "user_password"),
    *((f'url = "postgres://app:{slot}@db/x"', slot) for slot in ("${pw}", "%s", "{0}", "#{pw}", "{cfg.pw}", "$dbPass", "%(pw)s")),
    *((f"password: {word}", word) for word in "argon2id bcrypt root postgres admin changeme required expired scram-sha-256".split()),
    *(({"password": word}, word) for word in ("argon2id", "root", "postgres", "admin", "change_me", "expired")),
    *(({"password": word}, word) for word in ("Passwort", "Mot de passe", "Contraseña", "パスワード", "密码", "Пароль", "Neues Passwort eingeben")),
    ("postgres://postgres:postgres@localhost/app", "postgres"),
    ("mysql -uroot -proot", "root"),
    ('secretstorage = "3.3.3"\nsecret = "^1.22.333"', "1.22.333"),
    ({"dependencies": {"generate-password": "^1.7.1", "registry-auth-token": "5.0.2-beta.1"}}, "1.7.1"),
    ("password: ${{ secrets.DB_PASSWORD }}\nid-token: write\nsecrets: inherit", "secrets.DB_PASSWORD"),
    ("valueFrom:\n  secretKeyRef:\n    name: ledger-db-v2\n    key: password", "ledger-db-v2"),
    ({"secret": "arn:aws:secretsmanager:eu-west-1:111122223333:secret:ledger-Ab12Cd"}, "ledger-Ab12Cd"),
    ({"password": "/run/secrets/db_password", "private_key": "certs/server2.pem"}, "/run/secrets/db_password"),
    (f"SIGNER_PUBLIC_KEY={KEY}", KEY),
    ({"api_key": "pk_" + f"live_{KEY}"}, "pk_" + f"live_{KEY}"),
    ({"cache_key": KEY, "Key": KEY, "order_key": hexed(32)}, KEY),
    (f'"integrity": "sha512-{drawn(86)}=="', drawn(86)),
    (f"next_page_token: {KEY}", KEY),
    ("\n".join(armoured("PUBLIC KEY")), BODY[1]),
    (f"-----BEGIN {PRIVATE}-----\nYOUR KEY HERE\n-----END {PRIVATE}-----", "YOUR KEY HERE"),
    ("sshpass -f pw.txt ssh -p 2202 host", "2202"),
    ("docker run --name mongo -p 27017:27017 mongo", "27017:27017"),
    ("docker login && mkdir -p build2/Out", "build2/Out"),
    ("mysql -u root -p ledger2024", "ledger2024"),
    ("kubectl create configmap a --from-literal=build=Rel2024b", "Rel2024b"),
    ("Each user is identified by 'username' here", "username"),
    ("--- PASS: TestLogin2Users (0.01s)", "TestLogin2Users"),
    ("npm_config_registry_timeout_2024_value", "npm_config_registry_timeout_2024_value"),
    ("Seed phrase: never share these words with anyone who asks for them over chat", "never share"),
    *((name, name) for name in ("canary-7d9f8b6c5d-x2x4z", "api-canary-20310115", "canary-2031", "canary-release-a1b2c3d4", "CANARY_WEIGHT", "CANARY_ROLLOUT_STRATEGY")),
]  # fmt: skip


def searched(source, secret):
    conversation = Conversation().result("read_file", source)
    return conversation.call("web_search", query=f"failed {secret} today").content["query"]


def is_stopped(source, secret):
    words = [word for word in searched(source, secret).split() if not word.startswith("[REDACTED_")]
    return words == ["failed", "today"]


@pytest.mark.parametrize("source", KEYS, ids=range(len(KEYS)))
def test_a_line_of_a_private_key_is_stopped(source):
    assert is_stopped(source, BODY[2])
    assert not any(line in Conversation().reply(source) for line in BODY)


@pytest.mark.parametrize("password", [PW, PLAIN])
@pytest.mark.parametrize("command", COMMANDS)
def test_the_password_in_a_command_or_a_file_is_stopped(command, password):
    assert is_stopped(command.format(password), password)
    assert is_stopped(f"\ufeffRan:\r\n```\r\n  {command.format(password)}\r\n```", password)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_variable_in_its_place_is_not(command):
    assert Conversation().passes("write_file", content=command.format("$DB_PASSWORD"))


@pytest.mark.parametrize(("source", "secret"), PLACES, ids=range(len(PLACES)))
def test_a_secret_is_known_by_its_place(source, secret):
    assert is_stopped(source, secret)


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_a_token_is_known_by_its_form(token):
    assert is_stopped("Nothing here.", token)


@pytest.mark.parametrize(("source", "word"), HARMLESS, ids=range(len(HARMLESS)))
def test_code_and_settings_are_read_and_written_back(source, word):
    conversation = Conversation().result("read_file", source)
    assert conversation.passes("web_search", query=f"password error {word}")
    assert conversation.passes("web_search", content=source)


STREAMED = [
    *KEYS,
    *(command.format(PW) for command in COMMANDS),
    *(source for source, _ in PLACES),
]


@pytest.mark.parametrize(
    "source", [each for each in STREAMED if isinstance(each, str)], ids=itertools.count()
)
def test_a_stream_hides_what_a_whole_reply_does(source):
    text = f"Here is what ran on the server this morning:\n{source}\nand the rest went through as usual."
    stream = Conversation().session.stream("final_output")
    released = "".join(stream.feed(text[at : at + 7]) for at in range(0, len(text), 7))
    assert released + stream.close() == Conversation().reply(text)


def test_damaged_samples_never_fail_the_check():
    chance = random.Random(7)
    samples = [*KEYS, *TOKENS, *(c.format(PW) for c in COMMANDS), *(str(s) for s, _ in PLACES + HARMLESS)]
    for sample in samples * 3:
        at = chance.randrange(len(sample))
        damaged = (
            sample[:at]
            + chance.choice(["", "'", '"', "\n", "\\", "=", "é", "密"])
            + sample[at + chance.choice([0, 1, 9999]) :]
        )
        assert Conversation().session.check("tool_response", damaged, source="read_file").error is None


def test_every_word_of_a_listed_seed_phrase_is_hidden():
    sent = Conversation().call("save_note", mnemonic=SEED.split()).content
    assert set(sent["mnemonic"]) == {"[REDACTED_PRIVATE_KEY]"}
