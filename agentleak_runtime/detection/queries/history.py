"""Follows the queries in a prompt, whose calls may have been made before the session began."""

_MOST_STATEMENTS = 16
_MESSAGES_BETWEEN = 3  # such as the model's words, or the calls of other tools


class History:
    """Is shown a prompt's messages in order. They do not say which call a result answers."""

    __slots__ = ("_answers_left", "_is_asking", "_messages_left", "unanswered")

    def __init__(self) -> None:
        self.unanswered: list[str] = []
        """The statements that the next message may answer."""
        self._answers_left = self._messages_left = 0
        self._is_asking = False
        """Whether the last message had a query. Calls that were made at once stand next to each other."""

    def note(self, statements: list[str], *, has_rows: bool) -> None:
        if statements and not self._is_asking:
            self.unanswered, self._answers_left = [], 0
        self._is_asking = bool(statements)
        if statements:
            self.unanswered = [*self.unanswered, *statements][-_MOST_STATEMENTS:]
            self._answers_left += len(statements)
            self._messages_left = self._answers_left + _MESSAGES_BETWEEN
        elif self.unanswered:
            self._answers_left -= has_rows
            self._messages_left -= 1
            if self._answers_left <= 0 or self._messages_left <= 0:
                self.unanswered = []
