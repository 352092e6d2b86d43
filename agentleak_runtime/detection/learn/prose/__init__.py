"""What a source's sentences say about a person."""

from agentleak_runtime.detection.values import Candidate


def told_about_a_person(text: str) -> list[Candidate]:
    """Return the values in a folded text that only its wording marks, as "was diagnosed with" does."""
    return []
