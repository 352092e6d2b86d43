"""OTLP/HTTP bodies: protobuf and JSON, gzip, and the values in them."""

import base64
import json
import re
import zlib
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

PROTOBUF, JSON = "application/x-protobuf", "application/json"
_IDS = frozenset("traceId spanId parentSpanId trace_id span_id parent_span_id".split())
_MOST_MEMBERS = 64


class Refusal(Exception):
    """Its text never quotes the request."""

    def __init__(self, status: int, text: str, retry_after: str = "1") -> None:
        super().__init__(text)
        self.status, self.retry_after = status, retry_after


def unpacked(body: bytes, encoding: str, most: int) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding != "gzip":
        raise Refusal(415, "This Content-Encoding is not supported. Use gzip, or none.")
    whole = bytearray()
    for _ in range(_MOST_MEMBERS):  # a gzip file may be several in a row
        if not body:
            return bytes(whole)
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            whole += inflater.decompress(body, most + 1 - len(whole))
        except zlib.error:
            raise Refusal(400, "The body is not valid gzip.") from None
        if len(whole) > most:
            raise Refusal(413, f"The body unpacks to over {most:,} bytes. Send smaller batches.")
        if not inflater.eof:
            raise Refusal(400, "The gzip body is cut short.")
        body = inflater.unused_data
    raise Refusal(413, f"The body is {_MOST_MEMBERS} gzip files or more. Send one.")


def request_in(body: bytes, content_type: str) -> Any:
    request, named = ExportTraceServiceRequest(), list[bool]()

    def read(fields: dict[str, Any]) -> dict[str, Any]:
        named.append("name" in fields and not _IDS.isdisjoint(fields))
        return _with_base64_ids(fields)

    try:
        if content_type == PROTOBUF:
            request.ParseFromString(body)
        elif isinstance(document := json.loads(body, object_hook=read), dict):
            json_format.ParseDict(document, request, ignore_unknown_fields=True)
        else:
            raise ValueError
    except (DecodeError, json_format.Error, ValueError, TypeError, RecursionError) as error:
        fields = re.findall(r"Failed to parse (\w+) field", str(error)[:300])  # the rest may quote a value
        where = f" See {'.'.join(fields)}." if fields else ""
        raise Refusal(400, f"The body is no ExportTraceServiceRequest in this Content-Type.{where}") from None
    if sum(named) > sum(len(scope.spans) for each in request.resource_spans for scope in each.scope_spans):
        raise Refusal(400, "Some spans are not under resourceSpans[].scopeSpans[].spans, and would be lost.")
    request.DiscardUnknownFields()  # what cannot be read cannot be scrubbed
    return request


def _with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, where protobuf's own JSON has base64."""
    for key in _IDS & fields.keys():
        if isinstance(written := fields[key], str) and len(written) in (16, 32):
            fields[key] = base64.b64encode(bytes.fromhex(written)).decode()
    return fields


def encoded(message: Message, content_type: str) -> bytes:
    if content_type == PROTOBUF:
        return bytes(message.SerializeToString())
    return str(json_format.MessageToJson(message, indent=None)).encode()


def value_of(typed: Any) -> Any:
    kind = typed.WhichOneof("value")
    if kind == "array_value":
        return [value_of(each) for each in typed.array_value.values]
    if kind == "kvlist_value":
        return {pair.key: value_of(pair.value) for pair in typed.kvlist_value.values}
    return getattr(typed, kind) if kind else None


def set_value(typed: Any, value: Any) -> None:
    typed.Clear()
    if isinstance(value, list):
        typed.array_value.SetInParent()
        for each in value:
            set_value(typed.array_value.values.add(), each)
    elif isinstance(value, dict):
        typed.kvlist_value.SetInParent()
        for key, each in value.items():
            set_value(typed.kvlist_value.values.add(key=key).value, each)
    elif value is not None:
        kinds = {bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}
        kind = kinds.get(type(value), "string_value")
        setattr(typed, kind, str(value) if kind == "string_value" else value)
