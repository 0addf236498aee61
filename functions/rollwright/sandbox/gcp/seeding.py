"""Puts a running fleet straight into the simulator: no HTTP, operations, events or waiting."""

from collections.abc import Iterable

from rollwright.sandbox.gcp import balancing, catalog, images, templates
from rollwright.sandbox.gcp.call import Call, Json
from rollwright.sandbox.gcp.deployment import PROJECT, Deployment
from rollwright.sandbox.gcp.engine import Engine
from rollwright.sandbox.gcp.groups import Groups
from rollwright.sandbox.gcp.resources import merge_patch, present


class Seeder:
    """What it is given is checked as the API would check it. Each method returns the resource's URL."""

    def __init__(self, engine: Engine, groups: Groups, deployment: Deployment) -> None:
        self._engine, self._groups, self._deployment = engine, groups, deployment

    def image(self, name: str, project: str = PROJECT, **fields: object) -> str:
        return images.insert(self._engine, _insert(project, "global", "images", name, fields)).link

    def template(self, name: str, image: str, project: str = PROJECT, **properties: object) -> str:
        """It comes on top of the project's quota."""
        defaults = {
            "machineType": "e2-small",
            "disks": [{"boot": True, "autoDelete": True, "initializeParams": {"sourceImage": image}}],
            "networkInterfaces": [{"network": f"{catalog.LINK}projects/{project}/global/networks/default"}],
        }
        body = {"properties": merge_patch(defaults, properties)}
        template = templates.build(self._engine, _insert(project, "global", "instanceTemplates", name, body))
        self._engine.template_quota += 1
        return self._engine.resources.add(template).link

    def group(
        self,
        name: str,
        template: str,
        *,
        size: int = 2,
        location: str = "us-central1-a",
        health_check: bool = True,
        initial_delay: int = 300,
        project: str = PROJECT,
        **fields: object,
    ) -> str:
        body: Json = {"instanceTemplate": template, "targetSize": size}
        if health_check:
            body["autoHealingPolicies"] = [
                {"healthCheck": self._health_check(project), "initialDelaySec": initial_delay}
            ]
        call = _insert(project, catalog.scope_of(location), "instanceGroupManagers", name, body | fields)
        self._deployment.start_schedule()
        return self._groups.insert(call, running=True).link

    def fleet(self, names: Iterable[str], image: str, labels: Json | None = None, size: int = 2) -> list[str]:
        """One zonal group for each name, with a template of its own."""
        return [
            self.group(name, self.template(name, image, **present(labels=labels)), size=size)
            for name in names
        ]

    def _health_check(self, project: str) -> str:
        call = _insert(project, "global", "healthChecks", "seeded", {"type": "HTTP"})
        check = self._engine.resources.find(call.path) or balancing.insert_health_check(self._engine, call)
        return str(check.link)


def _insert(project: str, scope: str, collection: str, name: str, fields: Json) -> Call:
    catalog.check_scope(scope)
    body = {"name": name, **fields}
    return Call(
        "compute", f"{collection}.insert", body=body, project=project, scope=scope, collection=collection
    )
