"""Tells a credential from what else stands in its place: code, a reference, a setting or a label."""

from functools import cache

from agentleak_runtime.content.language.common_words import is_common
from agentleak_runtime.content.regexes import lazy_regex
from agentleak_runtime.detection.learn.blanks import NO_VALUE, count_digits, is_blank
from agentleak_runtime.detection.learn.everyday import is_everyday
from agentleak_runtime.detection.normalize.folding import fold, spaced, squashed

# No value that these patterns describe is longer, and the limit keeps their time bounded.
_LONGEST = 300
_PIECE = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SLOT = r"(?:\$?\{\{.*?\}\}+|[$#]\{(?:[^{}]|\{[^{}]*+\})++\}|\$\([A-Za-z_]{2,}+(?:\ .*?)?\)|<%=.*?%>)"
# Slots, and nothing beside them but separators and words in lower case: `${DB_PASSWORD}`, `app-{{ stage }}`.
_TEMPLATE = lazy_regex(rf"(?:[a-z]++[_./: -])*+(?>{_SLOT})(?:[_./: -]++[a-z]*+|(?>{_SLOT}))*+")
_START_OF_A_SLOT = lazy_regex(
    r"\$\{|^\$\(|\$\([A-Za-z_]{2,}[ )]|\{\{|#\{\w|<%=|%\(\w+\)s|\{[a-z_.]*\}|\\\([a-z]\w*\)"
)
_REFERENCE = lazy_regex(
    r"""(?x) \$(?:[A-Z][A-Z\d]*+(?:_[A-Z\d]++)++|\d|env:\w+) | %[A-Z_]+% | %[svdq] | %\(\w+\)s
    | \\\([a-z]\w*\) | \{[\w.\[\]]*\} | \[?<[A-Za-z][\w .-]*>\]? | @[A-Z_]+@ | __[A-Z_]+__ | \[[a-z_]+\]+
    | !(?:vault|secret|Ref|Sub|GetAtt|ImportValue|ENV)
    | (?:arn:aws[\w-]*|vault|env|file|ssm|secretref|urn|op|ref\+\w+):[\w/.:\#@+=*-]+ | ENC[(\[].* | env\(\w+\)
    | projects/[\w-]+/secrets/.* | @Microsoft\.KeyVault.* | [A-Z]:\\[\w\\. -]+
    | (?:~|\.\.?|/[a-z._][a-z\d._-]*+)(?:/[a-z._][a-z\d._-]*+)++/?
    | [\w./~-]+\.(?:pem|json|txt|p8|p12|pfx|jks|gpg|env|ya?ml) | [\w./~-]*/[\w.-]+\.key"""
)
# A variable, a constant or a path. People make passwords in these forms too.
_NAME_OR_PATH = lazy_regex(
    r"""(?x) \$(?:[a-z_]+(?:[A-Z][a-z]+)*|[A-Z_][A-Z_\d]*) | %[A-Za-z_]+% | @[A-Za-z_.]+@
    | _?(?:[A-Z]+\d{0,2}_)+[A-Z]+ | /[a-z._][a-z\d._-]*/? | [a-z][a-z_-]*+\d?(?:/[a-z][a-z_-]*+\d?)+
    | [\w.-]+\.key"""
)
_VARIABLE = lazy_regex(r"\$_*+([A-Za-z][a-z]*+)[A-Za-z_]*+")
_SETTING = lazy_regex(
    r"""(?isx) argon2(?:id|i|d)? | (?:b|s|yes)?crypt | (?:pbkdf2|scram|hmac)(?:[_-]?(?:hmac|sha)[_-]?\d*)*
    | s?sha-?\d* | md5 | aes[_-]?\d+(?:[_-][a-z]{3})? | [hre]s(?:256|384|512) | ed25519 | oauth2? | base64
    | 0x0{4}\w{1,8} | \d<<\d+ | https?://[a-z\d.-]+(?::\d+)?(?:/[a-z._-]*+\d?(?:\.\d)?)*
    | (?:(?:[~^=<>]=?\ ?|v)\d+(?:\.[\dx*]+)+|\d{1,3}\.\d{1,3}\.\d{1,3})
      (?:[-.]?(?:alpha|beta|rc|dev|pre|post|next|canary|snapshot|a|b)\.?\d*)?(?:[,\ ][\d\ .,<>=^~|x*-]+)?
    | (?:required|nullable|sometimes)\|.* | pk_(?:live|test)_\w+ | pk\.eyJ.* | (?:phc|sb_publishable)_[\w-]+
    | ssh-(?:rsa|ed25519)\ .* | -----BEGIN[A-Z\ ]*\ (?:PUBLIC|CERTIFICATE).*
    | sha(?:1|256|384|512)[-:].{27,}"""
)
_DEFAULTS = frozenset(
    """admin administrator root toor guest user test testing demo example sample dummy default changeme
    changeit replaceme placeholder todo postgres postgresql mysql mariadb mongo mongodb redis rabbitmq elastic
    minio minioadmin neo4j oracle grafana keycloak airflow wordpress docker vagrant ubuntu localhost required
    expired invalid incorrect missing enabled disabled revoked rotated unchanged encrypted hashed plaintext
    masked sensitive inherit write""".split()
)
_STAND_IN = lazy_regex(
    r"(?:my|your|db|the|test|root|user|example)?(?:(?:secret)?(?:pass(?:wd|word|phrase)?|pwd|token)|secret)"
)
# A name with one of these words is a variable's or a type's, or a caption.
_CREDENTIAL_WORDS = frozenset(
    """password passwd pwd pw pass passphrase secret token key apikey credential cred auth authorization
    authentication jwt hash""".split()
)
_PROGRAM_WORDS = _CREDENTIAL_WORDS | frozenset(
    """hashed digest salt credentials creds encrypted encoded plain raw value val input param arg config cfg
    env var str string text bytes buffer bool boolean int char varchar option optional field data self this
    await async lambda func function typeof""".split()
)
_PASSWORD_TRANSLATED = """password passwort kennwort passe contraseña clave senha wachtwoord hasło
    heslo lösenord adgangskode passord salasana jelszó parola şifre sandi пароль κωδικός 密码 密碼 パスワード
    비밀번호"""
_NAME = lazy_regex(r"[$@:&*!]{0,2}[A-Za-z_]++(?:(?:\.|\?\.|!\.|->|::)[A-Za-z_]++\d?)*+[?!]?")
# A reader of tables or of XML can take a stretch of a program for a value. No quotes are then around it.
_STATEMENT = lazy_regex(
    r"""(?sx) (?:[a-z]+\ )?[a-z]++(?:[._][a-z_]++)++\((?:["'(]|[A-Za-z_]\w*+[.,()=\[\ ]).*
    | [a-z_]{3,}+(?:=(?:["'].*|[a-z_]*+|[A-Z_]++|None|True|False|[A-Za-z_]++[.\[(].*)
      |\ =\ .*|:\ [A-Za-z]++(?:\[.*)?) | [`"][\s.].*"""
)
# A program has `String!` and `newPassword!`, but hardly `MySecretPassword!`.
_EXCLAIMED = lazy_regex(r"[A-Z][a-z]*+[A-Z][A-Za-z]++!")
_EXPRESSION = lazy_regex(
    r"""(?x) [$@&*]?[A-Za-z_]\w*+(?:(?:\?\.|->|::)[A-Za-z_]\w*+)++(?:[(<\[].*)?
    | (?:[A-Z][a-z]+)+[<\[][A-Za-z\[&][a-zA-Z<>\[\],?]*(?:8|32|64)?>* | &?\[\w*\](?:byte|string)? | [a-z]+!?\(
    | \w+\(\) | \w*[A-Za-z_](?:\d|32|64|256|512)?\( | \(+[A-Za-z_.]+\(? | [a-z]+\|None
    | (?:True|False|None)\W.* | [a-z]+\d*\.(?:[A-Z][a-z]+){2,}
    | (?:[A-Z][a-z]+)*(?:OAuth[12]|Auth0|X509|Ed25519|Base64|S3|EC2|K8s|V\d)(?:[A-Z][a-z]+)*
      (?:Token|Key|Secret|Credentials?)
    | (?:process\.env|import\.meta|var|local|module|data|self|this|settings|config|secrets)\.[\w.\[\]]+!?"""
)


def stands_for_a_secret(value: str) -> bool:
    """Whether the whole value is a placeholder, a reference, a setting or a default, quoted or not."""
    value = value[:_LONGEST]
    if is_blank(value) or any(form.fullmatch(value) for form in (_TEMPLATE, _REFERENCE, _SETTING)):
        return True
    if _is_a_variable(value) and _is_name_with(value, _PROGRAM_WORDS):
        return True
    word = value.lower().replace("_", "").replace("-", "")
    return value.lower() in NO_VALUE or word in _DEFAULTS or _STAND_IN.fullmatch(word) is not None


def may_be_a_name(value: str) -> bool:
    """Whether the value could be a variable, a path or a template.

    This is too wide for a field that is named as a password. It is for tokens and for commands' arguments.
    """
    value = value[:_LONGEST]
    return bool(_NAME_OR_PATH.fullmatch(value) or (_START_OF_A_SLOT.search(value) and not _is_mixed(value)))


def _is_a_variable(value: str) -> bool:
    """Whether the value is like `$dbPass`. In `$uperSecret` the sign stands for a letter."""
    if not (variable := _VARIABLE.fullmatch(value)):
        return False
    word = variable[1].lower()
    return word in _PROGRAM_WORDS or is_common(word) or not is_common("s" + word)


def _is_mixed(value: str) -> bool:
    return value != value.lower() and value != value.upper() and count_digits(value) > 0


def is_code(value: str) -> bool:
    """Whether a value without quotes is a variable, a type or an expression."""
    value = value[:_LONGEST].rstrip(",;:)}")
    if _EXCLAIMED.fullmatch(value):
        return False
    if _VARIABLE.fullmatch(value):
        return _is_a_variable(value)
    return bool(_EXPRESSION.fullmatch(value)) or _is_name_with(value, _PROGRAM_WORDS)


def is_statement(value: str) -> bool:
    """Whether the value is a call, an assignment or a declaration, and cannot be a password by chance."""
    return _STATEMENT.fullmatch(value[:_LONGEST]) is not None and not looks_random(value[:_LONGEST])


def is_wording(value: str) -> bool:
    """Whether the value is what a form shows at a password's field: "Mot de passe", "is too short"."""
    words = spaced(value[:_LONGEST]).split()
    if len(words) > 2 and " " in value and all(is_everyday(word) or word.isdigit() for word in words):
        return True
    if count_digits(value):
        return False
    if " " not in value.strip():
        return value.rstrip(":").lower() in _translations()
    return _speaks_of_a_password(words)


def _speaks_of_a_password(words: list[str]) -> bool:
    letters = "".join(words)
    return any(word in letters if len(word) > 6 else word in words for word in _translations())


def is_caption(value: str) -> bool:
    """Whether a quoted value is wording, or names a credential: "auth_token", "newPassword"."""
    if is_wording(value):
        return True
    words = spaced(value[:_LONGEST]).split()
    if any(word.isalnum() and not word.isalpha() and not word.isdigit() for word in words):
        return False
    if " " not in value and count_digits(value):
        return False
    if _speaks_of_a_password(words):
        return " " in value or value.replace("-", "").isalpha() or _is_name_with(value, _CREDENTIAL_WORDS)
    return _names_a_field(value, words)


def _names_a_field(value: str, words: list[str]) -> bool:
    # A person may join a few words to make a secret. A field's name is short, or has underscores.
    is_short = len(words) < 4 and not _CREDENTIAL_WORDS.isdisjoint(
        word.removesuffix("s") for word in words[-1:]
    )
    is_a_name = (value.islower() and (is_short or "_" in value)) or value.lower().startswith(("x-", "my-"))
    return is_a_name and not value.isalpha() and _is_name_with(value.replace("-", "_"), _CREDENTIAL_WORDS)


@cache
def _translations() -> list[str]:
    return [squashed(fold(word)) for word in _PASSWORD_TRANSLATED.split()]


def _is_name_with(value: str, telling: frozenset[str]) -> bool:
    if not _NAME.fullmatch(value) or looks_random(value):
        return False
    return any(
        word in telling or word.removesuffix("s") in telling for word in map(str.lower, _PIECE.findall(value))
    )


def looks_random(value: str) -> bool:
    """Whether the value changes between capitals, small letters and digits more often than a name does."""
    runs = spaced(value).split()
    changes = len(_PIECE.findall(value)) - len(runs)
    longest_between = 6 if count_digits(value) else 3
    return changes >= 3 and changes * longest_between >= sum(map(len, runs))


def is_distinctive(password: str, beside: str = "") -> bool:
    """Whether a password can be searched for by itself.

    A variable cannot, nor a stand-in, nor an ordinary word, nor the name of the user or the database.
    """
    if len(password) < 6 or stands_for_a_secret(password):
        return False
    words = spaced(password).split()
    if len(words) < 3 and all(map(is_everyday, words)):
        return False
    return not set(words) <= set(spaced(beside).split())


def is_strong(value: str) -> bool:
    """Whether the value looks like a password or a key even with no name to say so."""
    if (
        len(value) < 8
        or "://" in value
        or not is_distinctive(value)
        or may_be_a_name(value)
        or is_code(value)
    ):
        return False
    words = [piece.lower() for piece in _PIECE.findall(value) if len(piece) > 3]
    if value.isalnum() and not value[-1].isdigit() and not _PROGRAM_WORDS.isdisjoint(words):
        return False  # `basicAuth2Handler`
    return _is_mixed(value) or looks_random(value)
