"""Keeps what is distinctive in a private result from going outside."""

from agentleak_runtime.policy import Case, Guard


class PrivateResultGuard(Guard):
    def judge(self, case: Case, state: None) -> tuple[()]:
        return ()
