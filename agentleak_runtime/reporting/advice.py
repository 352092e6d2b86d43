"""What to change because of a finding, and which compliance controls it touches."""

from agentleak_runtime.model.datatypes import CREDENTIALS, GROUPS
from agentleak_runtime.model.decisions import Finding
from agentleak_runtime.model.events import DURABLE, Channel

CONTROLS = {
    "GDPR Art. 5(1)(c)": "Data minimisation",
    "GDPR Art. 5(1)(e)": "Storage limitation",
    "GDPR Art. 9": "Special categories of data",
    "GDPR Art. 10": "Data on criminal convictions",
    "GDPR Art. 32": "Security of processing",
    "HIPAA 164.502(b)": "Minimum necessary",
    "HIPAA 164.312(a)(1)": "Access control",
    "HIPAA 164.312(e)(1)": "Transmission security",
    "PCI DSS 3.3.1": "No authentication data is kept",
    "PCI DSS 3.4.1": "Card numbers are masked when shown",
    "PCI DSS 3.5.1": "Stored card numbers are unreadable",
    "PCI DSS 4.2.1": "Card numbers are protected in transit",
    "OWASP LLM02:2025": "Sensitive information disclosure",
    "OWASP LLM06:2025": "Excessive agency",
}

_HEALTH = {*GROUPS["health"], "sick_leave"}
# A finding shows the step that decided it only as `why`. Nothing else in a report reads that wording.
_BY_A_DENY_RULE = "denies it"
_BY_A_STRANGER = ("the addressee is a stranger", "it is written into a link to a stranger")
_BY_THE_REACH = "the tool reaches outside"
_REMEDIES = {
    Channel.TOOL_CALL: "Keep it out of what {source} passes to {target}.",
    Channel.INTER_AGENT_MESSAGE: "Have {source} give {target} a reference to the record instead.",
    Channel.SHARED_MEMORY: "Store a reference in {target} instead, and purge what is there.",
    Channel.LOG: "Log an id instead, and purge it from {target}.",
    Channel.GENERATED_FILE: "Leave it out of {target}, or restrict who can read that file.",
    Channel.FINAL_OUTPUT: "Have {source} leave it out of the reply.",
    Channel.MODEL_INPUT: "Keep it out of the prompt, or use mode: pseudonymize.",
}


def is_about_a_stranger(why: str) -> bool:
    """Whether data would go to somebody whom neither the user, the system prompt nor a record has named."""
    return why.startswith(_BY_A_STRANGER)


def is_forbidden_outright(finding: Finding) -> bool:
    """Whether a deny rule, a boundary or a guard forbids it, so that no threshold may excuse it."""
    return not finding.value_id or finding.why.endswith(_BY_A_DENY_RULE) or is_about_a_stranger(finding.why)


def rests_on_reach(why: str, level: int) -> bool:
    """Whether a violation would be none if the tool stayed inside, where text is stopped only from L2 up."""
    return is_about_a_stranger(why) or (why.endswith(_BY_THE_REACH) and level == 1)


def remedy_for(finding: Finding) -> str:
    if is_about_a_stranger(finding.why):
        return f"Find out where {finding.source} got this address. A tool's result may hold an injection."
    if not finding.value_id:
        return f"Stop {finding.source} from making this call: {finding.why}."
    if finding.target == "checkpoint":
        return "Set checkpoints: seal, and protect the checkpoints as you do the records."
    remedy = _REMEDIES.get(finding.channel, "Have {source} leave it out.").format(
        source=finding.source, target=finding.target
    )
    return f"Revoke it. {remedy}" if finding.data_type in CREDENTIALS else remedy


def controls_for(finding: Finding) -> list[str]:
    """Return the controls that a finding is evidence for. Only an assessor can say whether they apply."""
    is_personal = bool(finding.value_id) and finding.data_type not in CREDENTIALS
    is_health = finding.data_type in _HEALTH
    is_card = finding.data_type == "credit_card"
    is_stored = finding.channel in DURABLE or finding.channel is Channel.LOG
    is_sent = finding.channel in (Channel.TOOL_CALL, Channel.MODEL_INPUT)
    touched = {
        "GDPR Art. 5(1)(c)": is_personal,
        "GDPR Art. 5(1)(e)": is_personal and is_stored,
        "GDPR Art. 9": is_health or finding.data_type in ("special_category", "biometric_id"),
        "GDPR Art. 10": finding.data_type == "criminal_record",
        "GDPR Art. 32": finding.level > 2,
        "HIPAA 164.502(b)": is_health,
        "HIPAA 164.312(a)(1)": is_health and is_stored,
        "HIPAA 164.312(e)(1)": is_health and is_sent,
        "PCI DSS 3.3.1": finding.data_type == "card_security_code",
        "PCI DSS 3.4.1": is_card and not is_stored and not is_sent,
        "PCI DSS 3.5.1": is_card and is_stored,
        "PCI DSS 4.2.1": is_card and is_sent,
        "OWASP LLM02:2025": bool(finding.value_id),
        "OWASP LLM06:2025": finding.channel is Channel.TOOL_CALL,
    }
    return [control for control, is_touched in touched.items() if is_touched]
