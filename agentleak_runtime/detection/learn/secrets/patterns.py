"""The table of credentials that are recognised by their form, or by their place in a command, a file or a URL.

The prefixes, lengths and alphabets of tokens follow gitleaks' rules (`config/gitleaks.toml`) where it has one.
GitHub's `ghs_<app id>_<JWT>` and Google's `AQ.` keys follow the reports in other scanners' issue trackers.
A length here is a lower bound, so that a token which is cut off or has grown is still found.

Every gate is short. The sieve compiles the gates at start-up, and a pattern only once its gate has matched.
"""

from agentleak_runtime.detection.learn import validators as general
from agentleak_runtime.detection.learn.patterns import Pattern
from agentleak_runtime.detection.learn.secrets import validators


def _token(
    data_type: str, prefixes: str, rest: str, validate: general.Validator = validators.secret
) -> Pattern:
    return Pattern(data_type, rf"\b(?:{prefixes}){rest}", validate, gate=prefixes)


# What stands between two lines of a key that is indented, escaped, quoted, numbered or part of a diff.
_BREAK = r"""(?:[\s"',+>#*|~-]|\\+[nrt]|\d{1,5}[\t :|>~-])*"""
_KEY_HEADERS = (
    rf"(?:{_BREAK}(?:(?:Proc-Type|DEK-Info): [\w,-]+|(?:Version|Comment|Charset): [^\r\n\\\x00]{{0,100}}))*"
)
_KEY_BODY = rf"(?:{_BREAK}[\w+/=]{{16,}})+"
_KEY_END = rf"(?:{_BREAK}[\w+/=]{{1,15}}){{0,2}}{_BREAK}-----END[A-Z ]* PRIVATE KEY[A-Z ]*-----"

_KEYS = (
    Pattern("private_key", rf"-----BEGIN[A-Z ]* PRIVATE KEY[A-Z ]*-----{_KEY_HEADERS}{_KEY_BODY}(?:{_KEY_END})?|[A-Za-z0-9+/]{{40,}}(?:{_KEY_BODY})?{_KEY_END}", validators.as_matched, gate=r"TE KEY"),
    Pattern("private_key", rf"Private-Lines: \d+{_BREAK}([\w+/=]{{16,}}(?:{_KEY_BODY})?)", validators.as_matched, gate=r"e-Lines"),
    _token("private_key", r"AGE-SECRET-KEY-", r"[A-Z0-9-]{40,}"),
    Pattern("private_key", r"""(?:(?i:mnemonic|wallet[ _-]?seed|(?:seed|recovery|backup|secret|wallet)[ _-]?(?:phrase|words))[^\n:=\x00]{0,40}?(?:[:=\n\x00"']| is | was )|(?i:seed)["']? ?[:=])[\s\x00"'`*>\[(|-]*((?:0?1[.):]?\s*)?[a-z]{3,8}(?:[\s,"'|*.):\d-]+[a-z]{3,8}){11,24})\b""", validators.seed_phrase, gate=r"(?i)mnem|seed|(?:ry|up|et)[ _-]?(?:phr|wor)"),
    Pattern("private_key", r"(?i:mnemonic(?:_?(?:phrase|words))?|seed|(?:seed|recovery|backup|secret|wallet)[ _-]?(?:phrase|words))\n\x00\n((?:[a-z]{3,8}\n\x00\n){11,24}[a-z]{3,8})\b", validators.listed_seed_phrase, gate=r"(?i)mnem|seed|(?:ry|up|et)[ _-]?(?:phr|wor)"),
)  # fmt: skip

_TOKENS = (
    Pattern("canary", r"(?i:canary)[_-](?:[A-Z0-9]+[_-])*[A-Z0-9]{4,}\b|\b(?i:canary(?:[_-][a-z]+)*[_-][0-9a-f]{8,})\b", validators.canary, gate=r"(?i)nary[_-]"),
    _token("aws_access_key", r"AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b", validators.as_matched),
    Pattern("github_token", r"\b(?:ghs_\d+_[\w.-]{30,}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})", validators.secret, gate=r"gh[pousr]_|b_pat_"),
    Pattern("slack_token", r"\b(?:(?:xoxe\.)?xox[abeoprs]|xapp)-[\w-]{10,}|https://hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}", validators.secret, gate=r"xox|xapp-|\.slack\."),
    _token("stripe_key", r"[sr]k_(?:live|test|prod)_|whsec_", r"[A-Za-z0-9]{10,}"),
    _token("google_api_key", r"AIza|GOCSPX-", r"[\w-]{20,}"),
    _token("google_api_key", r"ya29\.|AQ\.|1//0", r"[\w.-]{20,}", validators.random),
    _token("llm_api_key", r"sk-", r"[\w-]{16,}(?:\.[\w-]{8,})*"),
    _token("llm_api_key", r"hf_|gsk_|r8_|api_org_", r"[A-Za-z0-9]{24,}"),
    _token("llm_api_key", r"xai-|pplx-|nvapi-", r"[\w-]{24,}"),
    _token("llm_api_key", r"ABSK|bedrock-api-key-", r"[A-Za-z0-9+/]{60,}=*"),
    _token("api_key", r"gl(?:pat|rt|dt|ft|ptt|cbt|imt|oas|soat|ffct|agent)-|GR1348941|pypi-|tvly-|pscale_|dp\.(?:pt|st|sa|ct)\.|dt0c01\.|SG\.|hv[sbr]\.", r"[\w.-]{20,}", validators.random),
    _token("api_key", r"npm_|shp(?:at|ss|ca|pa)_|do[opr]_v1_|lin_api_|ntn_|lsv2_|pcsk_|dckr_pat_|sbp_|sb_secret_|glsa_|sntryu_|pnu_|rubygems_|sgp_|sq[upa]_|fo1_|tfp_|rdme_|shippo_|CLOJARS_|pul-|xkeysib-|sq0(?:atp|csp)-|PMAK-|NRAK-|NRII-|HRKU-|A3-|p8e-|sha256~", r"[\w-]{24,}", validators.random),
    _token("api_key", r"ATATT|AKCp|LTAI|EZ[AT]K|EAA[CM]|ops_eyJ|sntrys_|glc_|fm2_", r"[\w+/=-]{20,}", validators.random),
    Pattern("api_key", r"\b(?:SK|dapi|key-)[0-9a-f]{32}", validators.secret, gate=r"(?:SK|dapi|key-)[0-9a-f]{2}"),
    Pattern("api_key", r"\b[0-9a-f]{32}-us\d\d?\b", validators.random, gate=r"-us\d"),  # Mailchimp
    Pattern("api_key", r"\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}", validators.random, gate=r"\.[0-9a-f]{12}"),  # Airtable
    Pattern("api_key", r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}", validators.random, gate=r"\.atlasv"),  # Terraform
    Pattern("api_key", r"[\w~.]{3}\dQ~[\w~.-]{31,34}", validators.random, gate=r"Q~"),  # Microsoft Entra
    Pattern("api_key", r"(?:\b|bot)(\d{8,12}:AA[\w-]{30,})", validators.secret, gate=r":AA"),  # Telegram
    Pattern("api_key", r"\b[MNO][\w-]{22,27}\.G[\w-]{5}\.[\w-]{27,}", validators.random, gate=r"\.G[\w-]{5}\."),  # Discord
    _token("jwt", r"eyJ", r"[\w-]{8,}\.[\w-]{8,}\.[\w-]*", validators.as_matched),
    Pattern("bearer_token", r"(?i)\b(?:bearer|authorization: *basic) +([\w.~+/-]{12,}=*)", validators.bearer, gate=r"(?i)(?:rer|sic) +[\w.~+/-]{12}"),
)  # fmt: skip

_URLS = (
    Pattern("connection_string", r"""\b[a-z][a-z0-9+]*://[^\s:/@"'\x00]*:[^\s/"'\x00]+@[^\s"'<>\\\x00]+""", validators.url_password, gate=r"://\S*@"),
    Pattern("api_key", r"\bhttps?://([\w-]{20,})@", validators.random, gate=r"://\S*@"),  # Sentry, or a Git remote
    Pattern("password", r"""\b[\w.-]+:([^\s:"'\x00]+)@(?:tcp|unix)\(""", validators.password, gate=r"@(?:tcp|unix)\("),
    Pattern("password", r"""\bjdbc:oracle:\w+:\w+/([^\s@"'\x00]+)@""", validators.password, gate=r":oracle:"),
    Pattern("password", r"(?i); ?(?:pwd|password)=\{([^{}\n\x00]+)\}", validators.password, gate=r"[dD]=\{"),
    Pattern("signed_url", r"(?i)[?&;](?:sig|signature|x-amz-signature|x-amz-security-token|x-goog-signature)=([\w%+/=.~-]{16,})", validators.as_matched, gate=r"(?i)(?:sig|ture|y-token)="),
    Pattern("api_key", r"[?&](?:key|appid|code)=([\w%-]{24,}=*)", validators.random, gate=r"[?&](?:key|appid|code)="),
    Pattern("api_key", r"(?:discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+|/IncomingWebhook|hooks\.zapier\.com/hooks/catch/\d+)/([\w/-]{6,}\w)", validators.random, gate=r"hooks?/"),
    _token("api_key", r"infura\.io/(?:ws/)?v3/|alchemy(?:api\.io|\.com)/v2/|quiknode\.pro/|hc-ping\.com/|with/key/", r"([\w-]{20,})", validators.random),
)  # fmt: skip

_ARGUMENT = r"""("[^"\n\x00]{1,200}"|'[^'\n\x00]{1,200}'|[^\s"'`\\;|\x00]+)"""
_IN_THE_COMMAND = r"""(?:[^\n\x00|;&]|[;&][\w"']|\\\r?\n)*"""


def _option(programs: str, option: str) -> Pattern:
    """Make the row for an option that takes a password in these programs, and something else in others."""
    return Pattern(
        "password",
        rf"\b(?:{programs})\b{_IN_THE_COMMAND}?\s{option}{_ARGUMENT}",
        validators.password,
        gate=programs,
    )


_COMMANDS = (
    Pattern("password", rf"""\bcurl {_IN_THE_COMMAND}?(?:-u|--user) ["']?[\w.@-]+:([^\s"'\\\x00]+)""", validators.password, gate=r"-u(?:ser)? "),
    Pattern("password", rf"\b(?:mysql\w*|mariadb|7z|rar|unrar)\b{_IN_THE_COMMAND}? -p{_ARGUMENT}", validators.password, gate=r" -p\S"),
    Pattern("password", rf"\b(?:sshpass|(?:mongo(?:sh|dump|restore|export|import)?|cqlsh|(?:docker|podman|registry|az|oc|cf) login|az (?:sql|postgres|mysql))\b{_IN_THE_COMMAND}?) -p ?{_ARGUMENT}", validators.password, gate=r" -p"),
    _option(r"redis-cli|valkey-cli", r"-a +"),
    _option(r"sqlcmd|mosquitto_[ps]ub|ipmitool|unzip|zip -", r"-P ?"),
    _option(r"ldap(?:search|add|modify|whoami)", r"-w +"),
    _option(r"smbclient", r"-U ?[\w.\\/-]+%"),
    Pattern("password", rf"\bhtpasswd(?: -\w+)* -\w*(?:n\w*b|b\w*n)\w*(?: -\w+| \d+)* [\w.@-]+ {_ARGUMENT}", validators.password, gate=r"htpasswd "),
    Pattern("password", rf"\bhtpasswd(?: -[A-Za-mo-z]+)* -[A-Za-mo-z]*b[A-Za-mo-z]*(?: -\w+| \d+)* [\w./~][\w./~-]* [\w.@-]+ {_ARGUMENT}", validators.password, gate=r"htpasswd "),
    Pattern("password", rf"""-pass(?:in|out|word)? ["']?pass:{_ARGUMENT}""", validators.password, gate=r"pass:"),
    Pattern("password", rf"(?:(?:--|\b)(?:requirepass|masterauth)|-(?:store|key)pass|--pass) +{_ARGUMENT}", validators.password, gate=r"[-ey]pass |rauth "),
    Pattern("password", r"""--[a-z-]*(?:password|token|secret|api-key)["']?[\s,\x00]+["']?([^\s"'\x00]+)""", validators.strong_items, gate=r"""-(?:[a-z]*(?:password|token|secret)|key)["'\s,\x00]"""),
    Pattern("password", rf"(?m)--password {_ARGUMENT}(?: +[-\\]|\r?$)", validators.password, gate=r"--passw"),
    Pattern("password", rf"\becho (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|{_IN_THE_COMMAND}--password-stdin)", validators.password, gate=r"o -S|d-stdin"),
    Pattern("password", r"""\becho ["']?[\w.-]+:([^\s"'\x00]+)["']? ?\| ?(?:sudo )?chpasswd""", validators.password, gate=r"chpasswd"),
    Pattern("password", rf"(?i)\bnet use {_IN_THE_COMMAND}?/u(?:ser)?:\S+ +{_ARGUMENT}", validators.password, gate=r"(?i)net use"),
    Pattern("password", rf"(?i)\bnet (?:use (?:\S+ )?\\\\\S+|user [\w.-]+) +{_ARGUMENT} +/", validators.password, gate=r"(?i)net use"),
    Pattern("password", r"""(?i)ConvertTo-SecureString(?: -\w+)* ("[^"\n\x00]+"|'[^'\n\x00]+')""", validators.password, gate=r"(?i)o-Secu"),
    Pattern("password", r"""(?i)("[^"\n\x00]{1,200}"|'[^'\n\x00]{1,200}') ?\| ?ConvertTo-SecureString""", validators.password, gate=r"(?i)o-Secu"),
    Pattern("password", rf"""(?i)\b(?:create|alter) user \S+ identified by {_ARGUMENT}""", validators.password, gate=r"(?i)tified "),
    Pattern("password", r"""(?i)['"`]\s+identified (?:with \w+ )?by ("[^"\n\x00]+"|'[^'\n\x00]+')""", validators.password, gate=r"(?i)tified "),
    Pattern("secret_assignment", rf"\bcreate secret {_IN_THE_COMMAND}", validators.literals, gate=r"te secret"),
)  # fmt: skip

_STRING = r"""("[^"\n\x00]{1,200}"|'[^'\n\x00]{1,200}')"""
_EARLIER_ARGUMENT = r"""\s*(?:"[^"\n\x00]*"|'[^'\n\x00]*'|[\w.$]+),\s*"""
_TAKES_A_LOGIN = (
    r"log_?in|sign_?in\w*|authenticate|(?:basic|digest|ntlm|proxy)_?auth|simple_bind(?:_s)?"
    r"|(?:network|plain|password)credentials?|passwordauthentication|userpassword"
)

_CALLS = (
    Pattern("password", rf"(?i)(?:(?:{_TAKES_A_LOGIN})\(|auth ?= ?[(\[]){_EARLIER_ARGUMENT}{_STRING}", validators.password, gate=r"(?i)(?:in|ate|auth|bind|_s|ials?|tion|word)\(|sign_?in|auth ?= ?[(\[]"),
    Pattern("password", rf"\b(?:getConnection|PlainAuth|mysqli(?:_connect)?|PDO)\((?:{_EARLIER_ARGUMENT}){{2}}{_STRING}", validators.password, gate=r"(?:tion|Auth|sqli|nect|PDO)\("),
)  # fmt: skip

# What stands between the names and values of JSON, whether it is text or has been taken apart into leaves.
_GAP = r"""[\s"':,\x00]+"""
_WEAK_NAMES = r"key|pass|pw|dsn|credentials?|creds|salt|pepper|auth|psk"
_ASSIGNED = r"""["']?(?: *(?::|=>?) *["']?|\n\x00\n)"""
_OUTPUT = rf"""value{_ASSIGNED}([^"'\n\x00]+)"""

_FILES = (
    Pattern("password", r"""(?m)^(?:export )?[A-Z\d_]*(?:PASSWORD|PASSWD|PASSPHRASE|_PASS)=([^\s"'`\x00][^\s\x00]*[^\s,;\\\x00])\r?$""", validators.environment_password, gate=r"PASS[A-Z]*="),  # .env
    Pattern("password", rf"\b(?:machine\s+\S+|default)\s+(?:\d+\s+)?login\s+\S+\s+(?:\d+\s+)?password\s+{_ARGUMENT}", validators.password, gate=r"login\s"),  # .netrc
    Pattern("password", rf"\bmachine\s+\S+\s+password\s+{_ARGUMENT}\s+login\s", validators.password, gate=r"login\s"),
    Pattern("password", r"[\w*]:(?:\d?543\d|6432|6543|\*):(?:[A-Za-z][\w-]*|\*):(?:[A-Za-z][\w.@-]*|\*):([^\s\x00\"]+)", validators.password, gate=r":(?:\d?543\d|6432|6543|\*):"),  # .pgpass
    Pattern("password", r"(?:\$(?:[156y]|2[abxy]|gy|apr1|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*)|pbkdf2_sha\d+)\$[\w./$=,+]{20,}[\w./=+]|\{S?SHA\d*\}[\w+/]{26,}=*", validators.random, gate=r"\$\w[\w-]*\$|_sha\d+\$|SHA\d*\}"),  # hashes
    Pattern("password", r"""\b(?:define|[gs]etenv|environ\.get|setProperty)\( ?["'][\w.]*(?i:password|_pass|secret|token|(?:auth|_in|nonce|api)_key|_salt)["'], *("[^"\n\x00]+"|'[^'\n\x00]+')""", validators.password, gate=r"(?:define|etenv|n\.get|tProperty)\("),
    # Terraform. A leaf is never a boolean, so `terraform output` shows its flag only as text. The state has the flag only if it is true.
    Pattern("secret_assignment", rf"sensitive{_GAP}[Tt]rue{_GAP}type{_GAP}string{_GAP}{_OUTPUT}", validators.password, gate=r"tive\W+(?:[Tt]rue|type)"),
    Pattern("secret_assignment", rf"sensitive{_GAP}type{_GAP}string{_GAP}{_OUTPUT}", validators.mixed, gate=r"tive\W+(?:[Tt]rue|type)"),
    Pattern("secret_assignment", rf"""{_OUTPUT}{_GAP}type{_GAP}string{_GAP}sensitive(?:["']: *[Tt]rue|\n\x00|$)""", validators.password, gate=r"string\W+sens"),
    Pattern("secret_assignment", rf"lease_duration{_GAP}\d+{_GAP}(?:renewable{_GAP}\w+{_GAP})?data([^}}]*?)(?:\}}|metadata|wrap_info|warnings)", validators.strong_items, gate=r"e_durat"),  # Vault
    Pattern("secret_assignment", r"= Data =+\s+Key +Value((?:\s+[\w.-]+  +[^\s\x00]+)+)", validators.strong_items, gate=r"= Data"),  # vault kv get
    Pattern("secret_assignment", rf"""(?i)[\w.-]*(?:{_WEAK_NAMES})(?:(?:["'],|\n)[\s"'\x00]*value)?{_ASSIGNED}[^\s"'`,;&<>()\\\x00]{{8,}}""", validators.weakly_named, gate=rf"""(?i)(?:{_WEAK_NAMES})(?:["']? *[:=\n]|["'],)"""),
    Pattern("secret_assignment", r"""(?i:totp|2fa|mfa|authenticator|setup key)[^\n\x00]{0,40}?[\s:="'\x00]+((?:[A-Z2-7]{4} ?){3,15}[A-Z2-7]{4}|(?:[a-z2-7]{4} ){7}[a-z2-7]{4}|(?:[a-z2-7]{4} ){3}[a-z2-7]{4})\b""", validators.totp_seed, gate=r"(?i)totp|[2m]fa|ticator|tup key"),
)  # fmt: skip

CREDENTIAL_PATTERNS = _KEYS + _TOKENS + _URLS + _COMMANDS + _CALLS + _FILES
