"""A role's goal is the application's, and reaches the model as its system prompt."""

import asyncio

from metagpt.actions import Action
from metagpt.roles import Role

from apps.metagpt import context
from apps.origins import FIRMS, INSTRUCTIONS


class Answer(Action):
    async def run(self, history):
        return await self._aask("Go.")


def test_a_roles_goal(guard, server, in_a_scratch_folder):
    role = Role(name="clerk", goal=INSTRUCTIONS, context=context(server.script(FIRMS).base_url))
    role.set_actions([Answer])
    findings = []
    guard(role, "observe", guards=[lambda crossing: findings.extend(crossing.findings)])
    asyncio.run(role.run("Go."))
    assert {finding.origin for finding in findings if finding.data_type == "ssn"} == {"system prompt"}
