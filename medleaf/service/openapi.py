"""What the middleware and the error handlers add to the API, put into its OpenAPI document."""

from typing import Any

from medleaf.service.access import KEY_HEADER, is_annif, is_public
from medleaf.service.problems import MEDIA_TYPE, Problem

_SCHEMAS = "#/components/schemas/"
_GUARDED = {
    401: "The API key is missing or wrong.",
    403: "The service has no API key, and the request comes from another site or under an unknown host name.",
    503: "A queue or a disk is full, or a model, the database or the broker is not available. Try again later.",
}
_WITH_BODY = {
    400: "The body cannot be parsed.",
    408: "The body stopped arriving.",
    413: "The body, or a text in it, is past its limit.",
    415: "The body has the wrong Content-Type.",
}
_WITH_INPUT = {404: "The thing named does not exist.", 422: "A field is invalid; `detail` names it."}


def complete_schema(schema: dict[str, Any], *, needs_key: bool) -> None:
    """Give every operation its error answers and, if there is an API key, its security. Edits in place."""
    components = schema.setdefault("components", {})
    schemas = components.setdefault("schemas", {})
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas["Problem"] = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas.update(schemas["Problem"].pop("$defs"))
    if needs_key:
        components["securitySchemes"] = {
            "bearer": {"type": "http", "scheme": "bearer"},
            "header": {"type": "apiKey", "in": "header", "name": KEY_HEADER},
            "basic": {"type": "http", "scheme": "basic", "description": "For Annif's routes: the key as the password."},
        }
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            _describe_errors(operation, guarded=not is_public(path))
            if needs_key and not is_public(path):
                operation["security"] = [{"bearer": []}, {"header": []}, *([{"basic": []}] if is_annif(path) else [])]


def _describe_errors(operation: dict[str, Any], *, guarded: bool) -> None:
    responses = operation["responses"]
    expected = dict(_GUARDED) if guarded else {}
    if "requestBody" in operation:
        expected |= _WITH_BODY
    if responses.pop("422", None):
        expected |= _WITH_INPUT
    for status, description in expected.items():
        responses.setdefault(str(status), {"description": description})
    for status, response in responses.items():
        if status.startswith(("4", "5")):
            response["content"] = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}}
        if status == "503":
            wait = {"description": "Seconds to wait.", "required": True, "schema": {"type": "integer"}}
            response["headers"] = {"Retry-After": wait}
    operation["responses"] = dict(sorted(responses.items()))
