"""DynamoDB's reads and writes of items. Every pass makes several, so they go straight to moto's handler."""

from functools import partial

from moto.core.exceptions import JsonRESTError, ServiceException
from moto.dynamodb.responses import DynamoHandler
from werkzeug import Response

from rollwright.sandbox.aws.operations import Call, operation
from rollwright.sandbox.aws.replies import Json


def _answer(name: str, call: Call) -> Json | Response:
    handler = DynamoHandler()
    handler.current_account, handler.region = call.region.account, call.region.name
    handler.body = handler.params = call.params
    try:
        result: Json = getattr(handler, name)().result
    except (JsonRESTError, ServiceException):
        # A refused call has changed nothing, and moto's server words the refusal.
        return call.moto()
    return result


for _name in ("get_item", "put_item", "query"):
    operation("dynamodb", _name)(partial(_answer, _name))
