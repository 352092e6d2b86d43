"""The tables that define a data type must agree. docs/detection.md says how to add one."""

from collections import Counter

from agentleak_runtime.detection import PATTERNS
from agentleak_runtime.detection.learn import vocabulary
from agentleak_runtime.detection.learn.shapes import SHAPES
from agentleak_runtime.model.datatypes import LEVELS

NAMED = {*vocabulary.MARKING, *vocabulary.PERSONAL, *vocabulary.CONTEXTUAL, *vocabulary.PROSE}


def test_every_type_has_a_level():
    used = NAMED | SHAPES.keys() | {pattern.data_type for pattern in PATTERNS}
    assert not used - LEVELS.keys(), "give these a level in model/datatypes.py"


def test_every_type_in_the_vocabulary_has_a_shape():
    assert not NAMED - SHAPES.keys(), "give these a shape in detection/learn/shapes.py"


def test_no_two_patterns_have_the_same_regex():
    counts = Counter(pattern.regex for pattern in PATTERNS)
    assert [regex for regex, count in counts.items() if count > 1] == []
