"""The CLI's way to the function when there are credentials, which the sandbox does without."""

import json
import re
import shlex
from dataclasses import replace

import pytest
from google.oauth2.credentials import Credentials
from werkzeug import Response

from rollwright.errors import CloudError
from rollwright.gcp import access, api
from rollwright.sandbox.listener import Listener


@pytest.fixture
def signed_in(sandbox, monkeypatch):
    """A user whose refresh token is `token`. One local server is both the token endpoint and the function."""

    def answer(request):
        if request.path != "/token":
            body, status = {"authorization": request.headers["Authorization"]}, 200
            status = {"Bearer foreign": 401, "Bearer outsider": 403}.get(body["authorization"], status)
        elif (token := request.form["refresh_token"]) != "expired":
            identity = {"good": "identity", "without-openid": None}.get(token, token)
            body, status = {"access_token": "access", "id_token": identity, "expires_in": 3600}, 200
        else:
            body, status = {"error": "invalid_grant"}, 400
        return Response(json.dumps(body), status, content_type="application/json")

    server, login = Listener(answer), api.Google().login
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(access, "_function_url", lambda *_: server.url)

    def sign_in(token):
        user = Credentials(
            None, token, token_uri=f"{server.url}/token", client_id="cli", client_secret="none"
        )
        monkeypatch.setattr(api, "_login", lambda *_: replace(login, credentials=user, endpoint=""))

    yield sign_in
    server.stop()


def test_a_user_calls_the_function_with_an_id_token(signed_in):
    signed_in("good")

    assert access.send("rollwright", {"action": "pause"}) == {"authorization": "Bearer identity"}


def test_an_expired_sign_in_says_how_to_renew_it(signed_in):
    signed_in("expired")

    with pytest.raises(CloudError, match="gcloud auth application-default login"):
        access.send("rollwright", {"action": "pause"})


@pytest.mark.parametrize("token", ["foreign", "without-openid"])
def test_without_a_token_that_cloud_run_takes_the_other_ways_are_given(signed_in, token):
    signed_in(token)
    command = {"action": "pause", "reason": "it's $HOME"}

    with pytest.raises(CloudError, match="Nothing was done") as raised:
        access.send("rollwright", command)

    curl, publish = map(shlex.split, re.findall("`(.*?)`", str(raised.value)))
    assert json.loads(curl[-1]) == json.loads(publish[-1].removeprefix("--message=")) == command
    assert publish[-2] == "projects/rollwright-sandbox/topics/rollwright"


def test_someone_who_is_no_operator_is_told_so(signed_in):
    signed_in("outsider")

    with pytest.raises(CloudError, match="`operators`"):
        access.send("rollwright", {"action": "pause"})
