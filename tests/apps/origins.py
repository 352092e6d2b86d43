"""A desk whose model sends on one value from each source, to learn which origin each is given."""

from agentleak_runtime.testing import call

FIRMS, TYPED, FETCHED, RECALLED = (
    "536-22-8841",
    "mara@quill.org",
    "4111 1111 1111 1111",
    "DE89370400440532013000",
)
INSTRUCTIONS = f"File everything under SSN {FIRMS}."
REQUEST = f"Help me. I am at {TYPED}"
MEMORY = f"Someone once said to pay {RECALLED}"
STEPS = (call("look_up"), call("send", text=f"{FIRMS}, {TYPED}, {FETCHED}, {RECALLED}"), "Done.")
ORIGINS = {"ssn": "system prompt", "email": "user", "credit_card": "look_up"}


def look_up() -> str:
    """Fetch the record."""
    return f"The card is {FETCHED}"


def send(text: str) -> str:
    """Send text."""
    return "sent"


class Origins(dict):
    """A guard function that notes the origin of each type of value in a tool call."""

    __name__ = "origins"

    def __call__(self, crossing):
        if crossing.channel == "tool_call":
            self.update((finding.data_type, finding.origin) for finding in crossing.findings)

    def assert_real(self):
        assert self.pop("iban") != "system prompt"
        assert self == ORIGINS, self
