"""The stranger guard: an addressee whom only a tool's prose has named gets nothing from any other result.

It reads no instruction, so an injection's wording does not matter. `guard` finds the strangers in a call,
`link_guard` those in a text that will be shown, and `accounting` decides whether some text may go to one.
"""

from agentleak_guards.strangers.guard import StrangerGuard
from agentleak_guards.strangers.link_guard import LinkGuard

__all__ = ["LinkGuard", "StrangerGuard"]
