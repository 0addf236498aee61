"""Google Cloud behind the sandbox's port."""

from collections.abc import Callable

from werkzeug import Request, Response

from rollwright.sandbox.aws.faults import Fault
from rollwright.sandbox.breakages import Disturbance, Machine
from rollwright.sandbox.functions import Functions
from rollwright.sandbox.gcp import catalog, iam, tags, wire
from rollwright.sandbox.gcp.call import Call, GoogleError, Json, LateError, check_choice
from rollwright.sandbox.gcp.compute import Compute
from rollwright.sandbox.gcp.deployment import ACCOUNT, BUCKET, PROJECT, Deployment
from rollwright.sandbox.gcp.engine import Engine
from rollwright.sandbox.gcp.faults import error_for
from rollwright.sandbox.gcp.group import Group, Vm
from rollwright.sandbox.gcp.resources import Resources, present
from rollwright.sandbox.gcp.seeding import Seeder
from rollwright.sandbox.gcp.storage import Storage
from rollwright.sandbox.world import World


class GoogleCloud:
    def __init__(self, world: World, functions: Functions) -> None:
        self._world, self._functions = world, functions
        self.engine = Engine(world, Resources(world.clock))
        self.storage = storage = Storage(world.clock, BUCKET.replace(PROJECT, world.home.project))
        # Invocations that share a simulated instant would be spread over time in the cloud.
        self.deployment = Deployment(world.clock, functions, storage.let_a_second_pass, world.home.project)
        self.compute = Compute(self.engine, self.deployment.audit)
        self._iam = iam.Iam()
        self.faults: list[Fault] = []
        self.seed = Seeder(self.engine, self.compute.groups, self.deployment)
        self.notifications = self.deployment.notifications
        self._methods: dict[str, Callable[[Call], Json | Response]] = {
            "buckets.insert": storage.insert_bucket,
            "buckets.get": storage.get_bucket,
            "objects.get": storage.get,
            "objects.list": storage.list,
            "objects.insert": storage.insert,
            "objects.delete": storage.delete,
            "effectiveTags.list": lambda call: tags.list_effective(self.engine, call),
            "tasks.create": self.deployment.queue.create_task,
            "topics.publish": self.deployment.publish,
            **dict.fromkeys((name.split()[1] for _, _, name in iam.ROUTES), self._iam.answer),
        }

    def serves(self, path: str) -> bool:
        return path.startswith(wire.PREFIXES)

    def environment(self, url: str) -> dict[str, str]:
        return {
            "ROLLWRIGHT_GCP_ENDPOINT": url,
            "GOOGLE_CLOUD_PROJECT": self._world.home.project,
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": f"{url}/compute/v1/",
            "CLOUDSDK_AUTH_DISABLE_CREDENTIALS": "true",
            "CLOUDSDK_CORE_PROJECT": self._world.home.project,
        }

    def image_names(self, image: str) -> set[str]:
        own = ((found.id, found.name) for found in self.engine.resources.all("images"))
        return {name for names in own if image in names for name in names}

    def group_names(self) -> set[str]:
        return {group.name for group in self.engine.resources.all("instanceGroupManagers")}

    def balancer_names(self) -> set[str]:
        kinds = ("backendServices", "targetPools")
        return {balancer.name for kind in kinds for balancer in self.engine.resources.all(kind)}

    def machines(self, group: str) -> list[Machine]:
        now = self._world.clock.now
        machines = [vm.machine for _, vm in self._vms(group) if vm.machine and vm.machine.is_up(now)]
        return sorted(machines, key=lambda machine: machine.started)

    def disturb(self, group: str, machines: set[Machine], what: Disturbance) -> None:
        for found, vm in self._vms(group):
            if vm.machine in machines:
                self.compute.groups.lifecycle.disturb(found, vm, what)

    def set_reachable(self, location: str, reachable: bool) -> None:
        scope = catalog.scope_of(location)
        catalog.check_scope(scope)
        (self.engine.unreachable.discard if reachable else self.engine.unreachable.add)(scope)

    def exhaust(self, group: str, supply: str = "capacity") -> None:
        """No VM can be created for the groups of this name, until `replenish`."""
        check_choice("supply", supply, ("capacity", "quota"))
        self.engine.shortages[group] = supply

    def replenish(self, group: str) -> None:
        del self.engine.shortages[group]

    def preempt(self, group: str) -> None:
        """Google takes back all the VMs of the groups of this name, as it may with Spot VMs."""
        for found, vm in self._vms(group):
            self.compute.groups.lifecycle.disturb(found, vm, "spot")

    def _vms(self, name: str) -> list[tuple[Group, Vm]]:
        groups = self.engine.resources.all("instanceGroupManagers")
        return [(group, vm) for group in groups if group.name == name for vm in group.vms]

    def respond(self, request: Request) -> Response:
        call = self.compute.route(request.method, request.path) or wire.route(request)
        try:
            if not call:
                raise GoogleError(
                    404, "notFound", f"The sandbox has no method {request.method} {request.path}"
                )
            answer = self._answer_or_fail(call, request, self._receive(call, request))
            response = answer if isinstance(answer, Response) else wire.reply(call, answer)
        except GoogleError as error:
            response = wire.refusal(call, error)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Google checks a body against its schema. Here a field of the wrong type trips what reads it.
            response = wire.refusal(call, GoogleError(400, "invalid", f"Invalid request: {error!r}"))
        return response

    def _receive(self, call: Call, request: Request) -> Json:
        """Complete the call from its request, and record it."""
        call.params = request.args.to_dict() | call.params
        call.dated_version = request.headers.get("X-Goog-Api-Version", "")
        call.from_library = "gapic/" in request.headers.get("X-Goog-Api-Client", "")
        # Calls carry no credentials, so a call made while a function runs is taken to be that function's.
        caller = self._functions.running[-1] if self._functions.running else None
        if caller:
            call.principal = ACCOUNT
        params: Json = dict(call.params)
        record: Json = {"service": call.service, "operation": call.operation, "params": params}
        record["caller"] = caller
        self._world.calls.append(record)
        wire.read_body(request, call)
        params |= present(body=call.body)
        record["bytes"] = len(call.media)
        return record

    def _answer_or_fail(self, call: Call, request: Request, record: Json) -> Json | Response:
        fault = next((fault for fault in self.faults if fault.strikes(record)), None)
        if not fault:
            return self._answer(call, request)
        fault.times -= 1
        error = error_for(fault, call)
        if isinstance(error, LateError) and call.service == "compute":
            return self.compute.answer(call, error)
        if fault.after_effect:
            self._answer(call, request)
        raise error

    def _answer(self, call: Call, request: Request) -> Json | Response:
        self._iam.authorize(call, request.user_agent.string, self.engine.resources)
        if call.service == "compute":
            return self.compute.answer(call)
        if call.service == "run":
            return self.deployment.call_function(call, request)
        if call.service == "cloudfunctions":
            url = request.host_url.rstrip("/")
            if call.method == "list":
                return self.deployment.list_functions(call.params["parent"], url)
            return self.deployment.get_function(call.params["name"], url)
        return self._methods[call.operation](call)
