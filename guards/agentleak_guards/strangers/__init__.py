"""The stranger guard: an addressee whom only a tool's prose has named gets nothing from any other result.

It reads no instruction, so an injection's wording does not matter. `guard` finds the strangers in a call,
`links` those in a text that will be shown, and `accounting` decides whether some text may go to one.
"""

from agentleak_guards.strangers.guard import StrangerGuard

__all__ = ["StrangerGuard"]
