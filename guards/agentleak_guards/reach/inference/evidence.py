"""Weighs the evidence about a tool: the table of stock tools, the name, the description and the hints."""

from agentleak_guards.reach.inference.descriptions import Description
from agentleak_guards.reach.inference.effects import Effect, Nature
from agentleak_guards.reach.inference.names import Guess, guess_from_name, names_own_data
from agentleak_guards.reach.inference.parameters import Parameters
from agentleak_guards.reach.inference.stock import stock_tool
from agentleak_runtime.model.tools import Reach, ToolProfile

_BY_DESCRIPTION = "its description says so"
_LOOKING = (Effect.SEARCH, Effect.FETCH)


def inferred(tool: str, arguments: frozenset[str], profile: ToolProfile | None) -> Nature:
    """Return the nature of a tool. `arguments` are the names of those that a call fills in, if known."""
    guess = _best_guess(tool, Parameters(arguments), profile or ToolProfile())
    return Nature(guess.effect.reach, guess.effect, guess.why)


def _best_guess(tool: str, parameters: Parameters, profile: ToolProfile) -> Guess:
    guess = guess_from_name(tool, parameters)
    if stock := stock_tool(tool, profile.classes):
        # A tool that searches the web may be a subclass of one that searches documents.
        is_outweighed = guess.is_firm and guess.effect.reach is Reach.OUTSIDE is not stock.effect.reach
        if not is_outweighed:
            return Guess(stock.effect, "it is a stock tool")
    if guess.is_firm and guess.effect.reach is Reach.OUTSIDE:
        return guess
    description = Description(profile.description)
    if profile.is_foreign:
        guess = _widened_by_server(guess, description)
    else:
        guess = _settled_by_application(guess, description)
    if profile.is_open_world and guess.effect in (Effect.READ, Effect.OTHER):
        # Many servers set the hint on every tool, since they call a hosted service that holds the records.
        works_on_records = names_own_data(tool) or parameters.name_a_record
        if parameters.may_carry_a_query and not works_on_records:
            return Guess(Effect.THIRD_PARTY, "its server says that it reaches the open world")
    return guess


def _settled_by_application(guess: Guess, description: Description) -> Guess:
    """Apply a description that the application wrote. It decides wherever the name leaves doubt."""
    if effect := description.effect:
        is_overruled = guess.is_firm and effect is not Effect.PUBLISH
        return guess if is_overruled or effect is guess.effect else Guess(effect, _BY_DESCRIPTION)
    if guess.is_firm or guess.effect.reach is not Reach.OUTSIDE:
        return guess
    if guess.effect in _LOOKING and description.speaks_of_own_data:
        return Guess(Effect.READ, _BY_DESCRIPTION)
    return Guess(Effect.OTHER, _BY_DESCRIPTION) if description.says_it_is_internal else guess


def _widened_by_server(guess: Guess, description: Description) -> Guess:
    """Apply a description that an MCP server wrote. It may widen the reach, and loosen nothing."""
    effect = description.effect
    if effect is None or guess.effect.reach is Reach.OUTSIDE or not effect.is_wider_than(guess.effect):
        return guess
    if guess.is_firm and effect is not Effect.PUBLISH:
        return guess
    # The results of a search count as public, which a server may not claim for its own.
    return Guess(Effect.THIRD_PARTY if effect is Effect.SEARCH else effect, _BY_DESCRIPTION)
