"""The `openai` and `anthropic` clients, for loops that use no framework.

They are hooked where a request is JSON and its reply an HTTP response. So `create`, `parse`, `stream` and the
raw forms are all one case.
"""
