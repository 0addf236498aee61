"""IAM policies, roles and KMS keys. Only the functions' own roles are enforced."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import yaml

from rollwright.sandbox.gcp import permissions
from rollwright.sandbox.gcp.call import Call, GoogleError, Json, not_found
from rollwright.sandbox.gcp.deployment import (
    ACCOUNT,
    BUCKET,
    NOTIFICATIONS_TOPIC,
    PROJECT,
    QUEUE,
    WAKE_ACCOUNT,
)
from rollwright.sandbox.gcp.resources import Resources, present, project_number

_PROJECT = r"projects/[^/:]+"
_RING = rf"{_PROJECT}/locations/[^/]+/keyRings/[^/:]+"
_KEY = rf"{_RING}/cryptoKeys/[^/:]+"
_WITH_POLICIES = (
    ("POST", _PROJECT, "cloudresourcemanager projects"),
    ("POST", rf"{_PROJECT}/serviceAccounts/[^/:]+", "iam serviceAccounts"),
    ("GET", rf"{_PROJECT}/topics/[^/:]+", "pubsub topics"),
    ("GET", _RING, "cloudkms keyRings"),
    ("GET", _KEY, "cloudkms cryptoKeys"),
)
ROUTES = (
    *(
        (verb, rf"/v1/(?P<name>{its}):getIamPolicy", f"{kind}.getIamPolicy")
        for verb, its, kind in _WITH_POLICIES
    ),
    *(
        ("POST", rf"/v1/(?P<name>{its}):setIamPolicy", f"{kind}.setIamPolicy")
        for _, its, kind in _WITH_POLICIES
    ),
    *(
        (
            "POST",
            rf"/v2/(?P<name>{_PROJECT}/locations/[^/]+/queues/[^/:]+):{verb}",
            f"cloudtasks queues.{verb}",
        )
        for verb in ("getIamPolicy", "setIamPolicy")
    ),
    ("GET", r"/storage/v1/(?P<name>b/[^/]+)/iam", "storage buckets.getIamPolicy"),
    ("PUT", r"/storage/v1/(?P<name>b/[^/]+)/iam", "storage buckets.setIamPolicy"),
    (
        "POST",
        rf"/v1/(?P<name>{_PROJECT}):testIamPermissions",
        "cloudresourcemanager projects.testIamPermissions",
    ),
    ("GET", rf"/v1/(?P<name>{_PROJECT})", "cloudresourcemanager projects.get"),
    ("GET", rf"/v1/(?P<name>(?:{_PROJECT}/)?roles/[^/]+)", "iam roles.get"),
    ("PATCH", rf"/v1/(?P<name>{_PROJECT}/roles/[^/]+)", "iam roles.patch"),
    ("POST", rf"/v1/(?P<name>{_RING})/cryptoKeys", "cloudkms cryptoKeys.create"),
    ("GET", rf"/v1/(?P<name>{_KEY})", "cloudkms cryptoKeys.get"),
    ("GET", rf"/v1/(?P<name>{_KEY}/cryptoKeyVersions/\d+)", "cloudkms cryptoKeyVersions.get"),
    ("PATCH", rf"/v1/(?P<name>{_KEY}/cryptoKeyVersions/\d+)", "cloudkms cryptoKeyVersions.patch"),
)
_FOR_THE_CLI = {name for _, _, name in ROUTES} | {"cloudfunctions functions.list"}
_PREDEFINED = {
    "roles/cloudkms.cryptoKeyEncrypterDecrypter": [
        "cloudkms.cryptoKeyVersions.useToDecrypt",
        "cloudkms.cryptoKeyVersions.useToEncrypt",
    ],
    "roles/compute.imageUser": [
        f"compute.images.{verb}" for verb in ("get", "getFromFamily", "list", "useReadOnly")
    ],
    "roles/iam.serviceAccountUser": ["iam.serviceAccounts.actAs"],
}


@cache
def _module_roles() -> dict[str, list[str]]:
    in_wheel = Path(__file__).parents[2] / "gcp/doctor/permissions.yaml"
    path = in_wheel if in_wheel.exists() else Path(__file__).parents[4] / "infra/gcp/permissions.yaml"
    return {
        f"projects/{PROJECT}/roles/rollwright_{role}": [*its["called"], *its["indirect"]]
        for role, its in yaml.safe_load(path.read_bytes()).items()
    }


class Iam:
    def __init__(self) -> None:
        roles = _PREDEFINED | _module_roles()
        self._things: dict[str, Json] = {name: {"includedPermissions": its} for name, its in roles.items()}
        self._policies: dict[str, list[Json]] = {
            f"projects/{PROJECT}": [*_owned(), _granted("fleet"), _granted("images")],
            f"b/{BUCKET}": [_granted("state")],
            NOTIFICATIONS_TOPIC: [_granted("notices")],
            QUEUE: [_granted("waking")],
            f"projects/-/serviceAccounts/{WAKE_ACCOUNT}": [
                {"role": "roles/iam.serviceAccountUser", "members": [f"serviceAccount:{ACCOUNT}"]}
            ],
        }

    def answer(self, call: Call) -> Json:
        methods: dict[str, Callable[[str, Call], Json]] = {
            "getIamPolicy": lambda name, _: present(version=1, bindings=self._bindings(name)),
            "setIamPolicy": self._set_policy,
            "testIamPermissions": self._test,
            "get": self._get,
            "patch": self._patch,
            "create": self._create_key,
        }
        return methods[call.method](call.params["name"], call)

    def authorize(self, call: Call, user_agent: str, resources: Resources) -> None:
        """Refuse a function what none of its roles has. They count in every project, bound there or not."""
        # A user's call can arrive while a function runs, and is then taken for that function's. Only
        # patches of groups, which go through Google's library, do not name Rollwright as their client.
        is_own = user_agent.startswith("rollwright") or call.operation.endswith("GroupManagers.patch")
        if call.principal != ACCOUNT or not is_own or f"{call.service} {call.operation}" in _FOR_THE_CLI:
            return
        roles = (self._things[role]["includedPermissions"] for role in _module_roles())
        if missing := permissions.for_call(call, resources).difference(*roles):
            raise GoogleError(403, "forbidden", f"Required '{min(missing)}' permission for {call.operation}")

    def _bindings(self, name: str) -> list[Json]:
        return self._policies.get(
            name, _owned() if name.startswith("projects/") and name.count("/") == 1 else []
        )

    def _set_policy(self, name: str, call: Call) -> Json:
        self._policies[name] = (call.body if call.service == "storage" else call.body["policy"]).get(
            "bindings", []
        )
        return present(version=1, bindings=self._policies[name])

    def _test(self, name: str, call: Call) -> Json:
        own = {f"user:{call.principal}", f"serviceAccount:{call.principal}"}
        roles = [binding["role"] for binding in self._bindings(name) if own & set(binding["members"])]
        held = {p for role in roles for p in self._things.get(role, {}).get("includedPermissions", ())}
        return present(
            permissions=[p for p in call.body["permissions"] if p in held or "roles/owner" in roles]
        )

    def _get(self, name: str, call: Call) -> Json:
        if call.operation == "projects.get":
            project = name.partition("/")[2]
            return {"projectId": project, "projectNumber": project_number(project)}
        if call.operation == "cryptoKeys.get" and (first := f"{name}/cryptoKeyVersions/1") in self._things:
            return {
                "name": name,
                "purpose": "ENCRYPT_DECRYPT",
                "primary": {"name": first} | self._things[first],
            }
        if name not in self._things:
            raise not_found(name)
        return {"name": name} | self._things[name]

    def _patch(self, name: str, call: Call) -> Json:
        self._things[name] = self._get(name, call) | call.body
        return self._things[name]

    def _create_key(self, ring: str, call: Call) -> Json:
        name = f"{ring}/cryptoKeys/{call.params['cryptoKeyId']}"
        if f"{name}/cryptoKeyVersions/1" in self._things:
            raise GoogleError(409, "alreadyExists", f"CryptoKey {name} already exists.")
        self._things[f"{name}/cryptoKeyVersions/1"] = {"state": "ENABLED"}
        return {"name": name}


def _owned() -> list[Json]:
    return [{"role": "roles/owner", "members": [f"user:{Call.principal}"]}]


def _granted(role: str) -> Json:
    return {"role": f"projects/{PROJECT}/roles/rollwright_{role}", "members": [f"serviceAccount:{ACCOUNT}"]}
