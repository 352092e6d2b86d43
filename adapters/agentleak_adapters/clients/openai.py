"""The `openai` client: Chat Completions, Responses, and the text that other endpoints are sent."""

import openai

from agentleak_adapters.clients import chat, responses
from agentleak_adapters.clients.exchange import hooks
from agentleak_adapters.kit.starts import only, patches_for

PATCHES = patches_for("openai", "2.54", "4")
check_target = only(openai.OpenAI, openai.AsyncOpenAI, fix="Pass the client itself.")

PATCHES.extend(hooks("openai", PATCHES, {"/chat/completions": chat.API, "/responses": responses.API}))
