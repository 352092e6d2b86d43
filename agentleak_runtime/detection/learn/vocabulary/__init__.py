"""The words that name sensitive data, with one module for each language.

`english` says what each phrase means. Every other language is a `Language`, which translates a field's name
into those phrases.
"""

from agentleak_runtime.detection.learn.vocabulary.english import CONTEXTUAL, MARKING, PERSONAL, PROSE, phrases

__all__ = ["CONTEXTUAL", "MARKING", "PERSONAL", "PROSE", "phrases"]
