"""Health checks, and the backend services and target pools that judge a group's VMs by them."""

from rollwright.sandbox.gcp.call import Call, Json, check_range, invalid
from rollwright.sandbox.gcp.catalog import LINK
from rollwright.sandbox.gcp.engine import Engine
from rollwright.sandbox.gcp.group import Group, Vm
from rollwright.sandbox.gcp.resources import Resource, in_use, merge_patch, new_document, present


def insert_health_check(engine: Engine, call: Call) -> Resource:
    defaults = {"checkIntervalSec": 5, "timeoutSec": 5, "healthyThreshold": 2, "unhealthyThreshold": 2}
    return engine.resources.add(Resource(call.path, defaults | new_document(call)))


def delete_health_check(engine: Engine, call: Call) -> Resource:
    check: Resource = engine.resources.get(call.path)
    for group in engine.resources.all("instanceGroupManagers"):
        if group.autohealing.get("healthCheck") == check.link:
            raise in_use(check, group)
    for service in engine.resources.all("backendServices"):
        if check.link in service.document.get("healthChecks", ()):
            raise in_use(check, service)
    engine.resources.remove(check)
    return check


def insert_service(engine: Engine, call: Call) -> Resource:
    return engine.resources.add(Resource(call.path, _resolved(engine, call, new_document(call))))


def patch_service(engine: Engine, call: Call) -> Resource:
    service: Resource = engine.resources.get(call.path)
    service.document = _resolved(engine, call, merge_patch(service.document, call.body))
    return service


def delete_service(engine: Engine, call: Call) -> Resource:
    service: Resource = engine.resources.get(call.path)
    engine.resources.remove(service)
    return service


def get_health(engine: Engine, call: Call) -> Json:
    service = engine.resources.get(call.path)
    group = engine.resources.resolve("resource.group", call.body.get("group"), call.project, "instanceGroups")
    if service not in services_of(engine, group.manager):
        raise invalid("resource.group", group.link, "The group is not a backend of this backend service.")
    silence = engine.silent_services.get(service.name)
    ipv6 = service.document.get("ipAddressSelectionPolicy") == "IPV6_ONLY"
    field = "ipv6HealthState" if ipv6 else "healthState"
    states = [
        {"instance": LINK + vm.path, "port": 80} | ({} if silence else {field: _state(engine, service, vm)})
        for vm in group.manager.vms
        if vm.instance and silence != "no-entries"
    ]
    return {"kind": "compute#backendServiceGroupHealth", **present(healthStatus=states)}


def insert_pool(engine: Engine, call: Call) -> Resource:
    document, field = new_document(call), "resource.healthChecks"
    given = document.get("healthChecks", ())
    if len(given) > 1:
        raise invalid(field, given, "Only one health check may be specified.")
    checks = [
        engine.resources.resolve(field, check, call.project, "httpHealthChecks").link for check in given
    ]
    return engine.resources.add(Resource(call.path, document | present(healthChecks=checks)))


def get_pool_health(engine: Engine, call: Call) -> Json:
    pool = engine.resources.get(call.path)
    instance = engine.resources.resolve(
        "resource.instance", call.body.get("instance"), call.project, "instances"
    )
    if pool.link not in instance.group.document.get("targetPools", ()):
        raise invalid("resource.instance", instance.link, "The instance is not in this target pool.")
    # With no check, a pool calls every VM unhealthy and sends traffic to all of them.
    state = _state(engine, pool, instance.vm) if pool.document.get("healthChecks") else "UNHEALTHY"
    status = {"instance": instance.link, "healthState": state}
    return {"kind": "compute#targetPoolInstanceHealth", "healthStatus": [status]}


def _state(engine: Engine, balancer: Resource, vm: Vm) -> str:
    world = engine.world
    refused = vm.machine and world.breakages.refuses(balancer.name, vm.machine, world.clock.now)
    return "HEALTHY" if vm.health == "HEALTHY" and not refused else "UNHEALTHY"


def draining_seconds(engine: Engine, group: Group) -> int:
    """The longest timeout among the group's backend services."""
    return max((_draining_timeout(service.document) for service in services_of(engine, group)), default=0)


def _draining_timeout(service: Json) -> int:
    timeout: int = service.get("connectionDraining", {}).get("drainingTimeoutSec", 0)
    return timeout


def services_of(engine: Engine, group: Group) -> list[Resource]:
    link = LINK + group.instance_group
    return [
        service
        for service in engine.resources.all("backendServices")
        if any(backend["group"] == link for backend in service.document.get("backends", ()))
    ]


def _resolved(engine: Engine, call: Call, document: Json) -> Json:
    def link(field: str, reference: object, collection: str) -> str:
        return str(engine.resources.resolve(f"resource.{field}", reference, call.project, collection).link)

    checks = [link("healthChecks", check, "healthChecks") for check in document.get("healthChecks", ())]
    backends = [
        backend | {"group": link("backends.group", backend.get("group"), "instanceGroups")}
        for backend in document.get("backends", ())
    ]
    check_range("resource.connectionDraining.drainingTimeoutSec", _draining_timeout(document), 0, 3600)
    if backends and not checks:
        raise invalid("resource.healthChecks", "", "At least one health check needs to be specified.")
    return document | present(healthChecks=checks, backends=backends)
