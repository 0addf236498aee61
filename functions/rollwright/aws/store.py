"""The store, on DynamoDB.

An item holds 400 KB. A larger document goes on in further items, all written in one transaction, which
holds 4 MB and needs no permission but PutItem.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from uuid import uuid4

from rollwright.aws.session import Aws, Json
from rollwright.errors import CloudError
from rollwright.state.store import ConflictError, Stored

_PART = 390 * 1024
_READS = 5
_CONFLICTS = ("ConditionalCheckFailed", "TransactionConflict")


@dataclass(frozen=True)
class DynamoStore:
    aws: Aws
    table: str

    def get(self, kind: str, name: str) -> Stored | None:
        versions = set()
        for _ in range(_READS):
            if not (item := self._read("get_item", Key=_key(kind, name)).get("Item")):
                return None
            if stored := self._whole(item):
                return stored
            versions.add(_version(item))
        if len(versions) > 1:
            raise ConflictError(kind, name)
        # Nobody is writing it, so a part is lost. An empty body is reported as damaged.
        return Stored(b"", versions.pop())

    def scan(self, kind: str) -> dict[str, Stored]:
        named = ((item["name"]["S"], item) for item in self._query(kind))
        return {name: stored for name, item in named if (stored := self._whole(item) or self.get(kind, name))}

    def put(self, kind: str, name: str, body: bytes, version: str | None) -> str:
        new = uuid4().hex

        def part(key: Json, start: int) -> Json:
            item = key | {"version": {"S": new}, "body": {"B": body[start : start + _PART]}}
            return {"TableName": self.table, "Item": item}

        unchanged = "#version = :old" if version else "attribute_not_exists(#version)"
        first: Json = part(_key(kind, name), 0) | {
            # Accepting the new version too lets the SDK repeat a write whose reply was lost.
            "ConditionExpression": f"{unchanged} OR #version = :new",
            "ExpressionAttributeNames": {"#version": "version"},
            "ExpressionAttributeValues": {":new": {"S": new}} | ({":old": {"S": version}} if version else {}),
        }
        starts = enumerate(range(_PART, len(body), _PART))
        rest = [part(_key(f"{kind}#{name}", f"{number:02}"), start) for number, start in starts]
        try:
            if rest:
                first["Item"]["more"] = {"N": str(len(rest))}
                puts = [{"Put": each} for each in (first, *rest)]
                self.aws.call("dynamodb", "transact_write_items", TransactItems=puts)
            else:
                self.aws.call("dynamodb", "put_item", **first)
        except CloudError as error:
            # A cancelled transaction gives its reasons in the message.
            if any(conflict in str(error) for conflict in _CONFLICTS):
                raise ConflictError(kind, name) from error
            error.transient |= (
                "ThrottlingError" in str(error) or error.code == "TransactionInProgressException"
            )
            raise
        return new

    def locate(self, kind: str, name: str) -> str:
        return f"the item with kind={kind} and name={name} in the DynamoDB table {self.table}"

    def way_to_restore(self, kind: str, name: str) -> str:
        return (
            "To restore it, restore the table to a point in time under another name, and copy the item back: "
            'see "The state is damaged or lost" in the runbook.'
        )

    def _whole(self, first: Json) -> Stored | None:
        """None if it has been written again since its first item was read."""
        parts = [first]
        if more := int(first.get("more", {}).get("N", 0)):
            parts += islice(self._query(f"{first['kind']['S']}#{first['name']['S']}"), more)
        if list(map(_version, parts)) != [_version(first)] * (1 + more):
            return None
        return Stored(b"".join(part.get("body", {}).get("B", b"") for part in parts), _version(first))

    def _query(self, kind: str) -> Iterator[Json]:
        query: Json = {
            "KeyConditionExpression": "#kind = :kind",
            "ExpressionAttributeNames": {"#kind": "kind"},
            "ExpressionAttributeValues": {":kind": {"S": kind}},
        }
        while True:
            page = self._read("query", **query)
            if page and "Items" not in page:
                # botocore reads a proxy's page as an empty reply, which would pass for an empty store.
                raise CloudError("dynamodb:Query gave a reply that cannot be read.", transient=True)
            yield from page.get("Items", ())
            if "LastEvaluatedKey" not in page:
                return
            query["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def _read(self, operation: str, **params: object) -> Json:
        try:
            return self.aws.call("dynamodb", operation, TableName=self.table, ConsistentRead=True, **params)
        except CloudError as error:
            if error.code == "ResourceNotFoundException":
                return {}
            raise


def _version(item: Json) -> str:
    return str(item.get("version", {}).get("S", ""))


def _key(kind: str, name: str) -> Json:
    return {"kind": {"S": kind}, "name": {"S": name}}
