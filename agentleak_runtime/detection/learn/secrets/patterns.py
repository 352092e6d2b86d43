"""The table of credentials that are recognised by their form alone."""

from agentleak_runtime.detection.learn.patterns import Pattern
from agentleak_runtime.detection.learn.secrets import validators

CREDENTIAL_PATTERNS = (
    Pattern("canary", r"(?i:canary)[_-](?:[A-Z0-9]+[_-])*[A-Z0-9]{4,}\b|\b(?i:canary(?:[_-][a-z]+)*[_-][0-9a-f]{8,})\b", validators.as_matched, gate=r"(?i)nary[_-]"),
    Pattern("private_key", r"-----BEGIN[A-Z ]* PRIVATE KEY[A-Z ]*-----[\w\s+/=:,\\-]*?-----END[A-Z ]*-----|-----BEGIN[A-Z ]* PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\n)*[\w+/=]{16,})+", validators.as_matched),
    Pattern("aws_access_key", r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b", validators.as_matched),
    Pattern("github_token", r"\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})", validators.secret),
    Pattern("slack_token", r"\b(?:xox[abeoprs]|xapp)-[\w-]{10,}|https://hooks\.slack\.com/services/[\w/]{20,}", validators.secret),
    Pattern("stripe_key", r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}", validators.secret),
    Pattern("google_api_key", r"\b(?:AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})", validators.secret),
    Pattern("llm_api_key", r"\b(?:sk-[\w-]{16,}(?:\.[\w-]{8,})*|(?:hf|gsk|r8)_[A-Za-z0-9]{24,}|(?:xai|pplx|nvapi)-[\w-]{24,})", validators.secret),
    Pattern("api_key", r"\b(?:(?:glpat|glrt|pypi|tvly)-[\w.-]{20,}|(?:npm|shpat|shpss|dop_v1|lin_api|ntn|lsv2_pt|lsv2_sk|pcsk|dckr_pat|sbp)_[\w-]{24,}|SG\.[\w-]{16,}\.[\w-]{16,}|hvs\.[\w-]{24,}|(?:SK|dapi|key-)[0-9a-f]{32}|ATATT[\w=-]{40,}|\d{8,10}:AA[\w-]{33})", validators.secret),
    Pattern("jwt", r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*", validators.as_matched),
    Pattern("bearer_token", r"(?i)\b(?:bearer|authorization: *basic) +([\w.~+/-]{12,}=*)", validators.secret, gate=r"(?i)(?:rer|sic) +[\w.~+/-]{12}"),
    Pattern("connection_string", r"""\b[a-z][a-z0-9+]*://[^\s:/@"'\x00]*:[^\s/"'\x00]+@[^\s"'<>\\\x00]+""", validators.url_password, gate=r"://\S*@"),
    Pattern("password", r"""\bcurl [^\n\x00]*?(?:-u|--user) ["']?[\w.@-]+:([^\s"'$\x00]{4,})""", validators.secret, gate=r"-u(?:ser)? "),
    Pattern("password", r"""\bmysql\b[^\n\x00]*? -p["']?([^\s"'$\x00]{6,})""", validators.secret, gate=r" -p\S"),
    Pattern("password", r"""\b[\w.-]+:([^\s:"'\x00]+)@(?:tcp|unix)\(""", validators.driver_password, gate=r"@(?:tcp|unix)\("),
    Pattern("password", r"""\bjdbc:oracle:\w+:\w+/([^\s@"'\x00]+)@""", validators.driver_password, gate=r":oracle:"),
    Pattern("password", r"(?i); ?(?:pwd|password)=\{([^{}\n\x00]+)\}", validators.driver_password, gate=r"[dD]=\{"),
    Pattern("signed_url", r"(?i)[?&;](?:sig|signature|x-amz-signature|x-amz-security-token|x-goog-signature)=([\w%+/=.~-]{16,})", validators.as_matched),
)  # fmt: skip
