"""Compare the daemon's real answers with what its OpenAPI document says of them."""

import copy
import re

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from support.promises.schemas import operations


class Contract:
    """An OpenAPI document, read strictly: an answer may have no field that its schema does not declare."""

    def __init__(self, openapi):
        self.operations = dict(operations(openapi))
        self._components = copy.deepcopy(openapi["components"])
        for schema in self._components["schemas"].values():
            if "properties" in schema:
                schema["additionalProperties"] = False

    def problems(self, route, status, media_type, headers, values):
        """Yield each way in which an answer departs from the document. `values` are its body, or its lines."""
        response = self.operations[route]["responses"].get(str(status), {})
        if media_type not in response.get("content", {}):
            yield f"{route}: {status} with {media_type} is not declared"
            return

        declared = {name.lower(): header for name, header in response.get("headers", {}).items()}
        for name in headers:
            if name.startswith("x-memcastle-") and name not in declared:
                yield f"{route}: the header {name} is not declared"
        for name, header in declared.items():
            if header["required"] and name not in headers:
                yield f"{route}: the header {name} is missing"

        validator = Draft202012Validator(response["content"][media_type]["schema"] | {"components": self._components})
        for value in values:
            error = best_match(validator.iter_errors(value))
            if error:
                causes = "; ".join(cause.message for cause in error.context) or error.message
                yield f"{route}: {error.json_path}: {causes}"

    def check_response(self, response):
        """Assert that a successful JSON answer is as declared. This is a response hook for httpx."""
        route = self._route_of(response.request)
        if route and response.is_success and response.headers["content-type"] == "application/json":
            response.read()
            found = self.problems(route, response.status_code, "application/json", response.headers, [response.json()])
            assert list(found) == []

    def _route_of(self, request):
        for route in self.operations:
            pattern = re.sub(r"\{\w+\}", "[^/]+", route.replace("drawers/{name}", "drawers/.+"))
            if re.fullmatch(pattern, f"{request.method} {request.url.path}"):
                return route
        return None
