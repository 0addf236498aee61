"""What a platform engineer does on Google Cloud, through the REST API. Things go by their names."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import requests

from rollwright.errors import BadInputError, CloudError
from rollwright.normalize.google import resource_name, resource_path
from rollwright.sandbox.gcp.deployment import PROJECT, REGION, RUN_PREFIX

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

Json = dict[str, Any]

_MACHINES = {"X86_64": "e2-small", "ARM64": "t2a-standard-1"}
_DATA_DISK = {"deviceName": "data", "initializeParams": {"diskSizeGb": "50", "diskType": "pd-balanced"}}


@dataclass
class GcpUser:
    sandbox: "Sandbox"
    project: str = PROJECT
    paths: dict[str, str] = field(default_factory=dict)
    """Of groups, by name."""
    cloud = "gcp"

    def call(self, method: str, path: str, body: Json | None = None, api: str = "v1", **params: Any) -> Json:
        """The path is a URL, a full path, or one within the project."""
        path = resource_path(path)
        path = path if path.startswith("projects/") else f"projects/{self.project}/{path}"
        reply = self._http.request(
            method, f"{self.sandbox.url}/compute/{api}/{path}", json=body, params=params
        )
        answer: Json = reply.json()
        if "error" in answer:
            raise CloudError(f"{method} {path} failed: {answer['error']}")
        return answer

    def change(self, method: str, path: str, body: Json | None = None, api: str = "v1", **params: Any) -> str:
        """Waits for the operation, and returns the URL of what it changed."""
        operation = self.call(method, path, body, api, requestId=uuid4(), **params)
        return str(self.call("POST", f"{operation['selfLink']}/wait")["targetLink"])

    def publish(
        self, name: str, channel: str | None = "web", architecture: str = "x86_64", **more: Any
    ) -> str:
        family = {"family": channel} if channel else {}
        self.change(
            "POST", "global/images", {"name": name, "architecture": architecture.upper(), **family, **more}
        )
        return name

    def template(
        self, name: str, image: str, scope: str = "global", disk: Json | None = None, **more: Any
    ) -> str:
        """`image` may be family/NAME or a path, `disk` adds to the boot disk, and the rest are properties."""
        source = image if "/images/" in image else f"projects/{self.project}/global/images/{image}"
        boot = {"boot": True, "autoDelete": True, "initializeParams": {"sourceImage": source, **(disk or {})}}
        properties = {
            "machineType": _MACHINES[self.call("GET", source).get("architecture", "X86_64")],
            "disks": [boot, *more.pop("data_disks", ())],
            "networkInterfaces": [{"network": "global/networks/default"}],
            "metadata": {"items": [{"key": "startup-script", "value": "#!/bin/sh\nstart\n"}]},
        }
        body = {"name": name, "properties": properties | more}
        return self.change("POST", f"{scope}/instanceTemplates", body, "beta")

    def group(
        self,
        name: str,
        image: str,
        size: int = 2,
        tags: dict[str, str] | None = None,
        signal: bool = False,
        *,
        regional: bool = False,
        stateful: bool = False,
        zone: str = f"{REGION}-a",
        template: str = "",
        **shape: Any,
    ) -> None:
        """`shape` holds further fields of the group. Without `template`, it gets one of its own."""
        template = template or self.template(
            name, image, labels=tags or {}, data_disks=[_DATA_DISK] * stateful
        )
        body: Json = {"name": name, "targetSize": size, "instanceTemplate": template}
        if signal:
            body["autoHealingPolicies"] = [{"healthCheck": self._health_check(name), "initialDelaySec": 120}]
        if stateful:
            body["statefulPolicy"] = {"preservedState": {"disks": {"data": {"autoDelete": "NEVER"}}}}
            body["updatePolicy"] = {"instanceRedistributionType": "NONE"} if regional else {}
        scope = f"regions/{REGION}" if regional else f"zones/{zone}"
        self.paths[name] = self.change("POST", f"{scope}/instanceGroupManagers", body | shape, "beta")

    def balance(self, name: str) -> None:
        """Put the group behind a load balancer."""
        backend = {"group": self.describe(name)["instanceGroup"]}
        body = {"name": name, "healthChecks": [self._health_check(f"{name}-lb")], "backends": [backend]}
        self.change("POST", "global/backendServices", body)

    def describe(self, name: str, api: str = "v1") -> Json:
        return self.call("GET", self.paths[name], api=api)

    def patch(self, name: str, api: str = "v1", **fields: Any) -> None:
        self.change("PATCH", self.paths[name], fields, api)

    def template_of(self, name: str, api: str = "v1") -> Json:
        return self.call("GET", self._main_template(name), api=api)

    def members(self, name: str) -> list[Json]:
        """Those that exist as instances."""
        listed = self.call("POST", f"{self.paths[name]}/listManagedInstances").get("managedInstances", ())
        return [member for member in listed if "id" in member]

    def instance_ids(self, name: str) -> set[str]:
        return {member["id"] for member in self.members(name)}

    def running(self, name: str) -> list[str]:
        """Read from the boot disks, not from the group."""
        disks = [disk for instance in self._instances(name) for disk in instance["disks"] if disk["boot"]]
        return sorted(resource_name(self.call("GET", disk["source"])["sourceImage"]) for disk in disks)

    def instance_tags(self, name: str) -> list[dict[str, str]]:
        return [instance.get("labels", {}) for instance in self._instances(name)]

    def launches(self, name: str) -> str:
        source = self.template_of(name)["properties"]["disks"][0]["initializeParams"]["sourceImage"]
        return str(self.call("GET", source)["name"])

    def updates(self, name: str) -> int:
        """Compute Engine keeps no list of updates, so this counts the accepted patches that began one."""
        path = self.paths[name]
        query = f'(operationType eq patch) (targetLink eq ".*/{resource_path(path)}")'
        operations = self.call("GET", f"{path.rsplit('/', 2)[0]}/operations", filter=query).get("items", ())
        sent = {
            call["params"].get("requestId"): call["params"].get("body", {})
            for call in self.sandbox.calls
            if call["service"] == "compute"
        }
        bodies = [sent.get(each.get("clientOperationId"), {}) for each in operations if "error" not in each]
        policies = [body.get("updatePolicy", {}) for body in bodies if "versions" in body]
        return sum(
            policy.get("type") == "PROACTIVE" and policy.get("mostDisruptiveAllowedAction") != "REFRESH"
            for policy in policies
        )

    def snapshot(self, name: str) -> Json:
        group = self.describe(name, "beta")
        return {key: group.get(key) for key in ("instanceTemplate", "versions", "updatePolicy", "targetSize")}

    def new_template(self, name: str, image: str = "", **properties: Any) -> str:
        """A copy of the group's template with these changes. The group does not get it."""
        properties = self.template_of(name)["properties"] | properties
        if image:
            properties["disks"][0]["initializeParams"]["sourceImage"] = f"global/images/{image}"
        body = {"name": f"{name}-{uuid4().hex[:6]}", "properties": properties}
        return self.change("POST", "global/instanceTemplates", body)

    def set_image(self, name: str, image: str) -> None:
        version = {"instanceTemplate": self.new_template(name, image)}
        self.patch(name, versions=[version], updatePolicy={"type": "PROACTIVE"})

    def start_foreign_update(self, name: str) -> None:
        """As `gcloud ... rolling-action replace` does it, with five minutes for each VM."""
        version = {"instanceTemplate": self._main_template(name), "name": f"0/{uuid4()}"}
        policy = {"type": "PROACTIVE", "maxUnavailable": {"fixed": 0}, "minReadySec": 300}
        self.patch(name, "beta", versions=[version], updatePolicy=policy)

    def resize(self, name: str, size: int) -> None:
        self.change("POST", f"{self.paths[name]}/resize", size=size)

    def set_tags(self, name: str, tags: dict[str, str]) -> None:
        self.patch(name, allInstancesConfig={"properties": {"labels": tags}})

    def delete_tags(self, name: str, *keys: str) -> None:
        self.patch(name, allInstancesConfig={"properties": {"labels": dict.fromkeys(keys)}})

    def withdraw(self, image: str) -> None:
        self.change("POST", f"global/images/{image}/deprecate", {"state": "DEPRECATED"})

    def delete(self, image: str) -> None:
        self.change("DELETE", f"global/images/{image}")

    def command(self, **fields: Any) -> Json:
        reply = self._http.post(f"{self.sandbox.url}{RUN_PREFIX}rollwright", json=fields)
        if reply.status_code == 400:
            raise BadInputError(reply.json()["error"])
        if not reply.ok:
            raise CloudError(reply.text, transient=reply.status_code == 503)
        return dict(reply.json())

    @cached_property
    def _http(self) -> requests.Session:
        session = requests.Session()
        session.trust_env = False
        return session

    def _main_template(self, name: str) -> str:
        """With a canary the group names no template of its own. The main version is the one with no size."""
        versions = self.describe(name)["versions"]
        main = next(each for each in versions if not each["targetSize"].keys() & {"fixed", "percent"})
        return str(main["instanceTemplate"])

    def _health_check(self, name: str) -> str:
        return self.change("POST", "global/healthChecks", {"name": name, "type": "HTTP"})

    def _instances(self, name: str) -> list[Json]:
        return [self.call("GET", member["instance"]) for member in self.members(name)]
