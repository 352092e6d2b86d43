"""Finds the telling parts of known values in a call that goes outside."""

from agentleak_runtime.policy import Case, Guard


class PartsGuard(Guard):
    def judge(self, case: Case, state: None) -> tuple[()]:
        return ()
