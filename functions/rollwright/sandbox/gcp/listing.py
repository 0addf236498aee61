"""Lists and aggregated lists: order, filters, pages and scopes that cannot be reached."""

import base64
from collections.abc import Iterable
from functools import cache
from typing import Any

from rollwright.sandbox.gcp.call import Call, Json, check_choice, check_range, invalid, unavailable
from rollwright.sandbox.gcp.catalog import SCOPES
from rollwright.sandbox.gcp.filters import parse_filter
from rollwright.sandbox.gcp.resources import Resource, present

PAGE_SIZE = 500
_PARTIAL_BY_DEFAULT_SINCE = "2026-09-01"
_NEWEST_FIRST = "creationTimestamp desc"


def page(call: Call, keyed: Iterable[tuple[str, Any]], limit: int = PAGE_SIZE) -> tuple[list[Json], Json]:
    """One page of resources or documents in the order of their keys, and the field that leads to the next.

    The token is the last key, so a list that changes between pages neither repeats nor skips the rest.
    """
    size = call.integer("maxResults") or PAGE_SIZE
    check_range("maxResults", size, 0, PAGE_SIZE)
    wanted = parse_filter(call.params.get("filter", ""))
    token = call.params.get("pageToken", "")
    try:
        last = base64.b16decode(token).decode()
    except ValueError:
        raise invalid("pageToken", token, "The page token is not valid.") from None
    views: list[Json] = []
    for key, item in sorted((pair for pair in keyed if pair[0] > last), key=lambda pair: pair[0]):
        view = item.view(call.version) if isinstance(item, Resource) else item
        if wanted(view):
            if len(views) == min(size, limit):
                return views, {"nextPageToken": base64.b16encode(last.encode()).decode()}
            views.append(view)
            last = key
    return views, {}


def scoped_list(call: Call, resources: list[Resource], limit: int) -> Json:
    inside = (item for item in resources if (item.project, item.scope) == (call.project, call.scope))
    items, more = page(call, _keyed(call, inside), limit)
    return {"kind": f"compute#{call.collection[:-1]}List", **present(items=items), **more}


def aggregated_list(
    call: Call, resources: list[Resource], kinds: Iterable[str], unreachable: set[str], limit: int
) -> Json:
    prefixes = tuple(kinds)
    scopes = [scope for scope in SCOPES if scope.startswith(prefixes)]
    missing = [scope for scope in scopes if scope in unreachable]
    partial = call.dated_version >= _PARTIAL_BY_DEFAULT_SINCE
    if missing and not partial and call.params.get("returnPartialSuccess", "").lower() != "true":
        raise unavailable(missing[0])
    inside = (item for item in resources if item.project == call.project and item.scope not in unreachable)
    views, more = page(call, _keyed(call, inside), limit)
    items: Json = {}
    for view in views:
        scope = "/".join((view.get("zone") or view.get("region") or "global").split("/")[-2:])
        items.setdefault(scope, {call.collection: []})[call.collection].append(view)
    for scope in scopes:
        if scope in missing:
            items[scope] = _warning("UNREACHABLE", f"The scope '{scope}' could not be reached.", scope)
        elif scope not in items:
            items[scope] = _no_results(scope)
    kind = f"compute#{call.collection[:-1]}AggregatedList"
    return {"kind": kind, "items": items, **present(unreachables=missing), **more}


def _keyed(call: Call, resources: Iterable[Resource]) -> Iterable[tuple[str, Resource]]:
    order = call.params.get("orderBy") or "name"
    check_choice("orderBy", order, ("name", _NEWEST_FIRST))
    if order == _NEWEST_FIRST:
        return ((f"{2**64 - int(item.id):020}", item) for item in resources)
    return ((item.path, item) for item in resources)


@cache
def _no_results(scope: str) -> Json:
    return _warning("NO_RESULTS_ON_PAGE", f"There are no results for scope '{scope}' on this page.", scope)


def _warning(code: str, message: str, scope: str) -> Json:
    return {"warning": {"code": code, "message": message, "data": [{"key": "scope", "value": scope}]}}
