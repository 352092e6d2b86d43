import pytest

from agentleak_runtime import Channel
from agentleak_runtime.model.events import Handling
from agentleak_runtime.sessions.session import SessionCore
from apps import app_class


@pytest.fixture
def app(request, server, in_a_scratch_folder):
    """The contract's application that the test module names in `APP`."""
    return app_class(request.module.APP)(server)


@pytest.fixture
def tool_events(monkeypatch):
    """The first event of each tool's call and result, by the channel and the tool's name."""
    events, judge = {}, SessionCore.judge

    def noting(session, event, **options):
        tool = event.source if event.channel is Channel.TOOL_RESPONSE else event.target
        if event.handling is not Handling.LEARN_ONLY:
            events.setdefault((event.channel, tool), event)
        return judge(session, event, **options)

    monkeypatch.setattr(SessionCore, "judge", noting)
    return events
