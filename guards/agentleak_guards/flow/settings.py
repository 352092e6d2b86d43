"""The flow guard's keys in the policy file."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from agentleak_guards.rules import RuleSettings
from agentleak_guards.tools import ToolSettings
from agentleak_runtime.model.events import DISCLOSURES, Channel
from agentleak_runtime.policy import CHANNEL_SCHEMA, LEVEL_SCHEMA, Level, Names, channel_named

_MIN_LEVEL_SCHEMA = WithJsonSchema(
    {
        "anyOf": [
            LEVEL_SCHEMA,
            {"type": "object", "propertyNames": CHANNEL_SCHEMA, "additionalProperties": LEVEL_SCHEMA},
        ]
    }
)


def _per_channel(value: Any) -> dict[Channel, Any]:
    """Read `min_level`, which is either levels by channel or one level for every disclosure."""
    if isinstance(value, Mapping):
        return {channel_named(name): level for name, level in value.items()}
    if value not in (1, 2, 3, 4, "L1", "L2", "L3", "L4") or isinstance(value, bool):
        raise ValueError("give a level from 1 to 4, or levels by channel such as {log: 1}.")
    return dict.fromkeys(DISCLOSURES, value)


class FlowSettings(ToolSettings):
    min_level: Annotated[dict[Channel, Level], BeforeValidator(_per_channel), _MIN_LEVEL_SCHEMA] = Field(
        default_factory=dict
    )
    systems: dict[str, Names] = Field(default_factory=dict)
    flows: tuple[RuleSettings, ...] = ()
