"""Whether Auto Scaling can use the KMS keys that a group's disks need. If not, instances die at launch."""

import json
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import partial

from rollwright.aws.accounts import Scope
from rollwright.aws.doctor.groups import launch_data
from rollwright.aws.rollout.groups import as_aws
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.session import Aws, Json, batches
from rollwright.commands.doctor import Code, Examination
from rollwright.errors import CloudError
from rollwright.normalize.iam import canonical_policy
from rollwright.planner.group_view import GroupView

_SERVICE_ROLE = "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
_NEEDED = ("CreateGrant", "Decrypt")
_GRANTED = (
    *("Encrypt", "Decrypt", "ReEncryptFrom", "ReEncryptTo"),
    *("GenerateDataKey", "GenerateDataKeyWithoutPlaintext", "DescribeKey", "CreateGrant"),
)


def check_keys(exam: Examination, reader: ScopeReader, members: list[GroupView], every: list[Scope]) -> None:
    users: dict[tuple[str, str], list[GroupView]] = defaultdict(list)
    for member, keys in _keys(exam, reader, members, every).items():
        default = f"arn:{reader.aws.partition}:iam::{member.listed.owner}:{_SERVICE_ROLE}"
        for key in keys:
            users[key, as_aws(member.listed).native.asg.get("ServiceLinkedRoleARN", default)].append(member)
    for (key, role), its_users in users.items():
        with exam.checking("keys", key):
            if problem := _problem(reader.aws, key, role):
                for member in its_users:
                    exam.find(problem[0], member, *problem[1:])


def _keys(
    exam: Examination, reader: ScopeReader, members: list[GroupView], every: list[Scope]
) -> dict[GroupView, set[str]]:
    data = launch_data(reader, members)
    amis = {
        m: [reader.amis.raw(image.id) or {} for image in exam.operations[m].images.values()] for m in members
    }
    encrypted = {
        disk["SnapshotId"]: ami.get("OwnerId", "")
        for its in amis.values()
        for ami in its
        for disk in _disks([ami]).values()
        if disk.get("Encrypted") and "SnapshotId" in disk
    }
    of_snapshots = _snapshot_keys(exam, reader.scope, encrypted, every)
    by_default = reader.aws.call("ec2", "get_ebs_encryption_by_default")["EbsEncryptionByDefault"]
    default_key = partial(
        reader.once, partial(reader.aws.call, "ec2", "get_ebs_default_kms_key_id"), "default key"
    )
    keys: dict[GroupView, set[str]] = defaultdict(set)
    for member in members:
        own, given = _disks(amis[member]), _disks(data[member])
        for device in own | given:
            inherited = of_snapshots.get(own.get(device, {}).get("SnapshotId", ""))
            disk = given.get(device, {})
            keys[member].update(filter(None, (inherited, disk.get("KmsKeyId"))))
            if (by_default or disk.get("Encrypted")) and not inherited and "KmsKeyId" not in disk:
                keys[member].add(default_key()["KmsKeyId"])
    return keys


def _disks(holders: list[Json]) -> dict[str, Json]:
    mappings = (mapping for holder in holders for mapping in holder.get("BlockDeviceMappings", ()))
    return {mapping.get("DeviceName", ""): mapping["Ebs"] for mapping in mappings if "Ebs" in mapping}


def _snapshot_keys(
    exam: Examination, scope: Scope, owners: dict[str, str], every: list[Scope]
) -> dict[str, str]:
    """An image does not name its key. Its snapshots do, and sharing it does not share them."""
    readers = {scope.aws}
    for other in every if owners and len(every) > 1 else ():
        if other.name in exam.view.snapshot.listed and other.account in owners.values():
            readers.add(other.aws.in_region(scope.region))
    keys = {
        snapshot["SnapshotId"]: snapshot.get("KmsKeyId", "")
        for aws in readers
        for batch in batches(sorted(owners), 200)
        for snapshot in aws.items(
            "ec2", "describe_snapshots", "Snapshots", Filters=[{"Name": "snapshot-id", "Values": batch}]
        )
    }
    for snapshot in owners.keys() - keys.keys():
        exam.skip(
            "keys",
            snapshot,
            f"The snapshot is encrypted, and only the account {owners[snapshot]} can see with which key.",
        )
    return keys


def _problem(aws: Aws, name: str, role: str) -> tuple[Code, str, str, list[str]] | None:
    account, here = role.split(":")[4], ["--region", aws.region]
    if name.endswith("alias/aws/ebs"):
        return None
    try:
        key = aws.call("kms", "describe_key", KeyId=name)["KeyMetadata"]
    except CloudError as error:
        if error.code != "NotFoundException":
            raise
        fix = "Name another key, or rebuild the image with another key."
        return Code.KEY_DISABLED, f"The group's disks need the key {name}, which does not exist.", fix, []
    arn, state = key["Arn"], key["KeyState"]
    if state != "Enabled":
        cause, doomed = (
            f"The group's disks need the key {arn}, whose state is {state}.",
            state == "PendingDeletion",
        )
        command = ["aws", "kms", "cancel-key-deletion" if doomed else "enable-key", "--key-id", arn, *here]
        return (
            Code.KEY_DISABLED,
            cause,
            "Cancel the key's deletion, then enable the key." if doomed else "Enable the key.",
            command,
        )
    is_own = arn.split(":")[4] == account
    if key.get("KeyManager") == "AWS":
        cause = f"The group's image is encrypted with {arn}, which AWS manages and no other account can use."
        fix = "Encrypt the image with a key of your own, and share that key."
        return None if is_own else (Code.KEY_NOT_GRANTED, cause, fix, [])
    # A key's policy can admit only its own account's service-linked role. Any other needs a grant.
    if (is_own and _policy_admits(aws, arn, role)) or _has_grant(aws, arn, role):
        return None
    grant = ["--key-id", arn, "--grantee-principal", role, "--operations", *_GRANTED, *here]
    cause = f"The group's disks need the key {arn}, which {role.rpartition('/')[2]} may not use."
    fix = f"Grant the role use of the key, from the account {account}."
    return Code.KEY_NOT_GRANTED, cause, fix, ["aws", "kms", "create-grant", *grant]


def _policy_admits(aws: Aws, key: str, role: str) -> bool:
    policy = json.loads(aws.call("kms", "get_key_policy", KeyId=key, PolicyName="default")["Policy"])
    allowed = [
        pattern
        for statement in canonical_policy(policy)["Statement"]
        if statement["Effect"] == "Allow" and {role, "*"} & set(statement.get("Principal", {}).get("AWS", ()))
        for pattern in statement.get("Action", ())
    ]
    return all(any(fnmatchcase(f"kms:{need}".lower(), pattern) for pattern in allowed) for need in _NEEDED)


def _has_grant(aws: Aws, key: str, role: str) -> bool:
    query: Json = {"KeyId": key, "GranteePrincipal": role, "Limit": 100}
    while True:
        page = aws.call("kms", "list_grants", **query)
        if any(
            g.get("GranteePrincipal") == role and {*_NEEDED} <= {*g["Operations"]} for g in page["Grants"]
        ):
            return True
        if not page.get("NextMarker"):
            return False
        query["Marker"] = page["NextMarker"]
