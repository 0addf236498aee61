"""Calls to Google's APIs as JSON, with retries that end in time, paging and the cloud's own clock."""

import copy
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

import google.auth
import msgspec
import requests
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport.requests import AuthorizedSession
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential, wait_random

from rollwright.errors import CloudError
from rollwright.transport import Transport

Json = dict[str, Any]
T = TypeVar("T")

LINK = "https://www.googleapis.com/compute/v1/"

_CALL_SECONDS = 25
_ATTEMPTS, _PATIENT_ATTEMPTS = 4, 9
# From the third on, a pause is over a second, which is what Cloud Storage wants between writes to one object.
_PAUSE = wait_exponential(0.15, max=2.5, exp_base=3) + wait_random(0, 0.1)
_TRANSIENT = {"rateLimitExceeded", "userRateLimitExceeded", "resourceNotReady"}


class GoogleError(CloudError):
    status = 0
    repeated = False
    """An earlier attempt at the same call may have had its effect."""


@dataclass(frozen=True)
class Login:
    """It is kept between invocations, with its connections."""

    credentials: Any
    project: str
    endpoint: str
    session: requests.Session
    clients: dict[str, Any] = field(default_factory=dict)


class Google:
    """One invocation's calls. Every failed one raises CloudError."""

    def __init__(self, seconds: float = math.inf, project: str = "") -> None:
        self._deadline = time.monotonic() + seconds
        self._attempts = self._throttled_attempts = _ATTEMPTS
        self.transport = Transport()
        project = project or os.environ.get("GOOGLE_CLOUD_PROJECT", "")
        self.login = _login(os.environ.get("ROLLWRIGHT_GCP_ENDPOINT", ""), project)
        self.project = self.login.project

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def within(self, seconds: float) -> "Google":
        """For calls that may take only part of the time that is left."""
        hurried = copy.copy(self)
        hurried._deadline = min(self._deadline, time.monotonic() + seconds)
        return hurried

    def once(self) -> "Google":
        """For a call that is not safe to repeat."""
        careful = copy.copy(self)
        careful._attempts = careful._throttled_attempts = 1
        return careful

    def patient(self) -> "Google":
        """For a call that must not be lost to a rate limit. It outlasts about 15 seconds of 429s."""
        waiting = copy.copy(self)
        waiting._throttled_attempts = _PATIENT_ATTEMPTS
        return waiting

    def now(self) -> datetime:
        if not self.transport.time:
            self.compute("GET", f"projects/{self.project}", fields="name")
        assert self.transport.time
        return self.transport.time

    def request(self, service: str, method: str, path: str, **options: Any) -> requests.Response:
        url = (self.login.endpoint or f"https://{service}.googleapis.com") + path

        def send(timeout: float) -> requests.Response:
            reply = self.login.session.request(method, url, timeout=timeout, **options)
            self.transport.note_reply(reply.headers)
            if not reply.ok:
                raise refusal(f"{method} {path}", reply)
            return reply

        return self.attempt(f"{method} {path}", send, guarded=service != "storage")

    def call(self, service: str, method: str, path: str, body: Json | None = None, **params: str) -> Json:
        reply: Json = msgspec.json.decode(
            self.request(service, method, path, json=body, params=params).content
        )
        return reply

    def compute(
        self, method: str, path: str, body: Json | None = None, api: str = "v1", **params: str
    ) -> Json:
        return self.call("compute", method, f"/compute/{api}/{path}", body, **params)

    def pages(self, service: str, method: str, path: str, **params: str) -> Iterator[Json]:
        while True:
            yield (page := self.call(service, method, path, None, **params))
            if not page.get("nextPageToken"):
                return
            params["pageToken"] = page["nextPageToken"]

    def listed(self, path: str, key: str = "items", method: str = "GET", **params: str) -> Iterator[Json]:
        for page in self.pages("compute", method, f"/compute/v1/{path}", **params):
            yield from page.get(key, ())

    def everywhere(
        self, project: str, collection: str, fields: str, missed: set[str], api: str = "v1", **params: str
    ) -> Iterator[Json]:
        """A collection in all zones and regions. Those that did not answer are added to `missed`.

        With no `fields`, each resource is whole.
        """
        path = f"/compute/{api}/projects/{project}/aggregated/{collection}"
        mask = f"nextPageToken,items/*/warning/code,items/*/{collection}" + (fields and f"({fields})")
        if collection != "instanceTemplates":
            # That list has no such field, and a mask that names an unknown one is refused.
            mask += ",unreachables"
        for page in self.pages("compute", "GET", path, returnPartialSuccess="true", fields=mask, **params):
            missed.update(scope.rpartition("/")[2] for scope in page.get("unreachables", ()))
            for scope, found in page.get("items", {}).items():
                if found.get("warning", {}).get("code") == "UNREACHABLE":
                    missed.add(scope.rpartition("/")[2])
                yield from found.get(collection, ())

    def attempt(self, what: str, send: Callable[[float], T], *, guarded: bool = True) -> T:
        """Call `send` with a timeout, and again after a passing fault. It must be safe to repeat."""

        def once() -> T:
            if guarded:
                self.transport.before_call()
            if (left := self.seconds_left()) < 2:
                raise GoogleError(f"There was no time left for {what}.", transient=True)
            try:
                # The timeout holds for connecting, and again for the reply.
                return send(min(_CALL_SECONDS, left / 2))
            except GoogleError as error:
                error.repeated = retrying.statistics["attempt_number"] > 1
                raise
            except (requests.RequestException, TransportError) as error:
                raise GoogleError(f"{what} got no answer: {error}", transient=True) from error
            except GoogleAuthError as error:
                raise signed_out(error) from error

        retrying = Retrying(
            retry=retry_if_exception(
                lambda e: isinstance(e, GoogleError) and e.transient and self.seconds_left() > 5
            ),
            stop=self._is_last_attempt,
            wait=_PAUSE,
            reraise=True,
        )
        return retrying(once)

    def _is_last_attempt(self, state: RetryCallState) -> bool:
        error = state.outcome and state.outcome.exception()
        is_throttled = isinstance(error, GoogleError) and error.status == 429
        return state.attempt_number >= (self._throttled_attempts if is_throttled else self._attempts)


def refusal(what: str, reply: requests.Response) -> GoogleError:
    try:
        detail = reply.json()["error"]
        code, message = (detail.get("errors") or [{}])[0].get("reason", ""), detail.get("message", "")
    except (ValueError, KeyError, TypeError, AttributeError):
        code, message = "", reply.text[:300]
    status = reply.status_code
    # Compute Engine reports its rate limit as 403.
    transient = code in _TRANSIENT or status in (408, 429) or status >= 500
    error = GoogleError(f"{what} failed with {code or status}: {message}", code=code, transient=transient)
    error.status = status
    return error


def signed_out(error: GoogleAuthError) -> GoogleError:
    advice = "To sign in, run: gcloud auth application-default login"
    # A function's token comes from a server, and google-auth does not call its silence retryable.
    transient = error.retryable or isinstance(error.__cause__, TransportError)
    return GoogleError(f"Google Cloud's credentials do not work: {error} {advice}", transient=transient)


def any_of(field: str, patterns: list[str]) -> str:
    """A list filter. Compute Engine matches the regular expression against the whole field."""
    return f'{field} eq "{"|".join(patterns)}"'


@lru_cache(maxsize=1)
def _login(endpoint: str, project: str) -> Login:
    credentials: Any
    if endpoint:
        credentials, session = AnonymousCredentials(), requests.Session()  # type: ignore[no-untyped-call]
        session.trust_env = False
    else:
        try:
            credentials, default = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
        except GoogleAuthError as error:
            raise signed_out(error) from error
        project, session = project or default or "", AuthorizedSession(credentials)  # type: ignore[no-untyped-call]
    if not project:
        raise CloudError("No Google Cloud project is set. Set GOOGLE_CLOUD_PROJECT.")
    # Google compresses replies only for a client that says so here.
    session.headers["User-Agent"] = "rollwright (gzip)"
    return Login(credentials, project, endpoint.rstrip("/"), session)
