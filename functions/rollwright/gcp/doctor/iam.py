"""What an account may do, from the bindings on a resource. Google tests permissions only for the caller."""

from collections.abc import Callable, Iterable
from typing import Any

from rollwright.errors import CloudError
from rollwright.gcp.api import Google, Json

_EVERYONE = ("allUsers", "allAuthenticatedUsers")


class Iam:
    """Each policy and role is read once, and so is each refusal."""

    def __init__(self, google: Google) -> None:
        self.google = google
        self._answers: dict[str, Json | CloudError] = {}

    def lacking(self, account: str, needed: Iterable[str], *resources: str) -> list[str]:
        """`resources` are one and its ancestors, as `projects/P`, `buckets/B` and the like."""
        missing, members = set(needed), {f"serviceAccount:{account}", *_EVERYONE}
        for resource in resources:
            for binding in self._policy(resource).get("bindings", ()) if missing else ():
                if missing and not members.isdisjoint(binding.get("members", ())):
                    role = self.read("iam", f"/v1/{binding['role']}")
                    if not role.get("deleted") and role.get("stage") != "DISABLED":
                        missing -= set(role.get("includedPermissions", ()))
        return sorted(missing)

    def number(self, project: str) -> str:
        return str(self.read("cloudresourcemanager", f"/v1/projects/{project}")["projectNumber"])

    def read(self, service: str, path: str, **params: str) -> Json:
        return self._once(path, lambda: self.google.call(service, "GET", path, None, **params))

    def _policy(self, resource: str) -> Json:
        # Without version 3, a binding with a condition names a role that does not exist.
        version: dict[str, Any] = {"options.requestedPolicyVersion": "3"}
        path = f"/v1/{resource}:getIamPolicy"
        if resource.startswith("buckets/"):
            bucket = resource.removeprefix("buckets/")
            return self.read("storage", f"/storage/v1/b/{bucket}/iam", optionsRequestedPolicyVersion="3")
        if "/serviceAccounts/" in resource:
            return self._once(path, lambda: self.google.call("iam", "POST", path, None, **version))
        body = {"options": {"requestedPolicyVersion": 3}}
        if "/queues/" in resource:
            path = f"/v2/{resource}:getIamPolicy"
            return self._once(path, lambda: self.google.call("cloudtasks", "POST", path, body))
        if resource.count("/") > 1:
            return self.read("pubsub" if "/topics/" in resource else "cloudkms", path, **version)
        return self._once(path, lambda: self.google.call("cloudresourcemanager", "POST", path, body))

    def _once(self, key: str, ask: Callable[[], Json]) -> Json:
        if key not in self._answers:
            try:
                self._answers[key] = ask()
            except CloudError as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], CloudError):
            raise answer
        return answer
