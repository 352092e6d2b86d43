"""The routes, as OpenAPI 3.1."""

from typing import Any

from agentleak_runtime import __version__
from agentleak_toolkit.serve.gate import KEY_HEADER
from agentleak_toolkit.serve.wire import JSON, PROTOBUF

_OBJECT = {JSON: {"schema": {"type": "object"}}}
_OTLP = {PROTOBUF: {}, **_OBJECT}
_PAGE: dict[str, Any] = {"text/html": {}}
_TRACE = {
    "type": "object",
    "required": ["trace"],
    "additionalProperties": False,
    "properties": {
        "trace": {"type": "object", "description": "As /api/schemas/trace has it, or an OTLP export."}
    },
}
_STATUSES = {
    400: "The body cannot be read.",
    401: "The key is missing or wrong.",
    403: "The server has no key, and was not addressed as loopback.",
    404: "There is none of that name.",
    408: "The body did not arrive in time.",
    413: "The body is too large, packed or unpacked.",
    415: "The Content-Type or Content-Encoding is not supported.",
    429: "Too many requests are under way. See Retry-After.",
    503: "The store or the next collector is down. See Retry-After.",
}
_FOR_BODIES = (400, 401, 403, 408, 413, 415, 429, 503)


def description() -> dict[str, Any]:
    return {
        "openapi": "3.1.0",
        "info": {"title": "AgentLeak", "version": __version__},
        "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": KEY_HEADER}}},
        "security": [{"key": []}, {}],
        "paths": {
            "/v1/traces": _post("Audit spans, and forward them scrubbed (OTLP/HTTP).", _OTLP, _OTLP),
            "/api/selftest": _post("The report on one trace.", {JSON: {"schema": _TRACE}}, _OBJECT),
            "/api/health": {"get": _operation("Whether it can serve.", _OBJECT, (503,)) | {"security": []}},
            "/api/meta": _get("The version, data types, limits and counts.", _OBJECT),
            "/api/schemas": _get("The addresses of the JSON Schemas.", _OBJECT),
            "/api/schemas/{name}": _get("One JSON Schema.", _OBJECT, "name"),
            "/openapi.json": _get("This document.", _OBJECT),
            "/": _get("A page of recent runs.", _PAGE),
            "/runs/{trace_id}": _get(
                "A run's report. With `.json` after the id, as JSON.", _PAGE | _OBJECT, "trace_id"
            ),
        },
    }


def _operation(summary: str, content: dict[str, Any], statuses: tuple[int, ...]) -> dict[str, Any]:
    failures = {str(status): {"description": _STATUSES[status]} for status in statuses}
    return {
        "summary": summary,
        "responses": {"200": {"description": summary, "content": content}, **failures},
    }


def _post(summary: str, given: dict[str, Any], content: dict[str, Any]) -> dict[str, Any]:
    return {
        "post": _operation(summary, content, _FOR_BODIES)
        | {"requestBody": {"required": True, "content": given}}
    }


def _get(summary: str, content: dict[str, Any], *names: str) -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names
    ]
    return {"get": _operation(summary, content, (401, 403, *[404] * len(names))) | {"parameters": parameters}}
