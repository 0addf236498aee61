"""Hands a request to moto, as its own server would."""

import io
from functools import cache
from typing import Any
from wsgiref.types import WSGIApplication

import moto.core.responses
from moto.core.request import Request
from moto.core.utils import method_names_from_class
from werkzeug import Response

from rollwright.sandbox.aws.replies import AwsError

# moto lists the hundreds of methods of a service's class again for every call.
vars(moto.core.responses)["method_names_from_class"] = cache(method_names_from_class)


def ask_moto(account: str, request: Request) -> Response:
    environ = request.environ | {
        "wsgi.input": io.BytesIO(request.get_data()),
        "HTTP_X_MOTO_ACCOUNT_ID": account,
    }
    try:
        return Response.from_app(_server(), environ, buffered=True)
    except NotImplementedError as error:
        raise AwsError("InvalidAction", f"The sandbox does not simulate this. {error}") from error


@cache
def _server() -> WSGIApplication:
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

    server: Any = DomainDispatcherApplication(create_backend_app)
    # Otherwise moto lists its own folder for every call.
    server.get_backend_for_host = cache(server.get_backend_for_host)
    app: WSGIApplication = server
    return app
