"""CrewAI 1.15.

CrewAI's own hooks swallow exceptions, fire after memory is written, and can be replaced by a nested
scope. So this adapter wraps the functions themselves. The wrappers are on the classes, because crews
copy their parts and make new ones as they run, and they do nothing outside a guarded run.
"""

import crewai
from crewai import Crew
from crewai.agents.agent_builder.base_agent import BaseAgent
from crewai.flow.runtime import Flow

from agentleak_adapters.crewai import console, files, memory, model, runs, tools
from agentleak_adapters.crewai.patches import PATCHES, SUPPORTED
from agentleak_runtime.errors import UnsupportedTarget

__all__ = ["PATCHES", "check_target"]

if not crewai.__version__.startswith("1.15."):
    raise ImportError(f"CrewAI {crewai.__version__} is installed. {SUPPORTED}")

PATCHES.extend(hook for part in (runs, tools, model, memory, files, console) for hook in part.HOOKS)


def check_target(target: object) -> None:
    if isinstance(target, Crew | crewai.Agent | Flow):
        return
    if isinstance(target, type):
        fix = f"Pass an instance: {target.__name__}(...)."
    elif isinstance(target, BaseAgent):
        fix = "It runs in another framework. Instrument the Crew that holds it."
    elif callable(getattr(target, "crew", None)):
        fix = "Pass the crew that it builds: instrument(project.crew())."
    else:
        fix = "Pass the Crew, Agent or Flow that uses it."
    raise UnsupportedTarget(f"Cannot instrument this {type(target).__name__}. {fix}")
