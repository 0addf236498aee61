"""AWS behind the sandbox's port: each call is recorded, then answered by the simulator or by moto."""

import logging
from collections import defaultdict
from functools import partial
from typing import Any

import werkzeug
from botocore import xform_name
from moto.core.request import Request
from werkzeug import Response

from rollwright.sandbox.aws import backends, extensions, wire
from rollwright.sandbox.aws.autoscaling.disturbances import disturb
from rollwright.sandbox.aws.autoscaling.groups import GROUPS, Group, balancer_name
from rollwright.sandbox.aws.autoscaling.scaling import settle
from rollwright.sandbox.aws.cloudtrail import trail
from rollwright.sandbox.aws.deployment import Deployment
from rollwright.sandbox.aws.ec2.images import IMAGES, stock_images
from rollwright.sandbox.aws.ec2.instances import find_instance
from rollwright.sandbox.aws.faults import Fault
from rollwright.sandbox.aws.iam.identity import Identity, access_key, identify
from rollwright.sandbox.aws.messaging.events import Bus
from rollwright.sandbox.aws.moto_calls import ask_moto
from rollwright.sandbox.aws.operations import OPERATIONS, Call
from rollwright.sandbox.aws.region import ACCOUNT, REGION, Region
from rollwright.sandbox.aws.replies import AwsError, Json
from rollwright.sandbox.breakages import Disturbance, Machine
from rollwright.sandbox.functions import Functions
from rollwright.sandbox.world import World

extensions.install()


class AwsCloud:
    def __init__(self, world: World, functions: Functions) -> None:
        backends.start_afresh(world.clock)
        self.world = world
        self.functions = functions
        self.trail = True
        self.names_images = True
        """Whether a group's instances have an ImageId. AWS promises one only for an override's image."""
        self.faults: list[Fault] = []
        self.kept: dict[object, Any] = {}
        self.public_parameters: defaultdict[str, dict[str, list[Any]]] = defaultdict(dict)
        self.published: list[Json] = []
        self.regions: dict[tuple[str, str], Region] = {}
        self.bus = Bus(self)
        self.deployment = Deployment(self.region(world.home.region, world.home.account))
        world.on_break.append(self._check_health)

    def region(self, name: str = REGION, account: str = ACCOUNT) -> Region:
        if (name, account) not in self.regions:
            self.regions[name, account] = Region(self, account, name)
        return self.regions[name, account]

    def region_of(self, arn: str) -> Region:
        _, _, _, name, account, _ = arn.split(":", 5)
        return self.region(name, account)

    def perform(self, region: Region, service: str, operation: str, params: Json) -> Any:
        return OPERATIONS[service, operation](Call(region, params))

    def serves(self, path: str) -> bool:
        return True

    def environment(self, url: str) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": access_key(self.world.home.account),
            "AWS_SECRET_ACCESS_KEY": "sandbox",
            "AWS_REGION": self.world.home.region,
            "AWS_DEFAULT_REGION": self.world.home.region,
        }

    def image_names(self, image: str) -> set[str]:
        known = (*IMAGES[self].values(), *(stock_images(name) for name in {key[0] for key in self.regions}))
        own = ((found.id, found.fields["Name"]) for images in known for found in images.values())
        return {name for names in own if image in names for name in names}

    def group_names(self) -> set[str]:
        return {group.name for group in self._groups()}

    def balancer_names(self) -> set[str]:
        return {balancer_name(balancer) for group in self._groups() for balancer in group.balancers}

    def groups_named(self, name: str) -> list[Group]:
        return [GROUPS[region][name] for region in self.regions.values() if name in GROUPS[region]]

    def machines(self, group: str) -> list[Machine]:
        machines = (instance.machine for found in self.groups_named(group) for instance in found.serving)
        return [machine for machine in machines if machine.is_up(self.world.clock.now)]

    def disturb(self, group: str, machines: set[Machine], what: Disturbance) -> None:
        for found in self.groups_named(group):
            for instance in found.serving:
                if instance.machine in machines:
                    disturb(found, instance, what)
            settle(found)

    def impair_volumes(self, instance_id: str, region: str = REGION, account: str = ACCOUNT) -> None:
        """The instance fails its attached EBS status check from now on."""
        with self.functions.turn:
            find_instance(
                self.region(region, account), instance_id
            ).volumes_impaired_at = self.world.clock.now
            self._check_health()

    def _groups(self) -> list[Group]:
        return [group for region in self.regions.values() for group in GROUPS[region].values()]

    def _check_health(self) -> None:
        for group in self._groups():
            settle(group)

    def respond(self, request: werkzeug.Request) -> Response:
        request, service = Request(request.environ), ""
        request.get_data()
        try:
            who = identify(request, self.functions, self.world.home.account)
            service = wire.service_of(who.signing_name, request)
            response = self._answer(who, service, request)
        except AwsError as error:
            response = wire.refusal(service, request, error)
        except Exception as error:
            logging.getLogger(__name__).exception("The sandbox could not answer a call to %s", service)
            response = wire.refusal(service, request, AwsError("InternalFailure", repr(error), 500))
        return response

    def _answer(self, who: Identity, service: str, request: Request) -> Response:
        model, params = wire.parse(service, request)
        name = model.name if model else ""
        record = {"service": service, "operation": name, "params": params}
        record |= {"caller": who.caller, "account": who.account, "region": who.region}
        self.world.calls.append(record)
        fault = next((fault for fault in self.faults if fault.strikes(record)), None)
        if fault:
            fault.times -= 1
            if not fault.after_effect:
                raise fault.error()
        region = self.region(who.region, who.account)
        call = Call(region, params, partial(_ask_moto, region, service, request), who.caller, who.principal)
        try:
            result = _perform(service, model, call)
        except AwsError as error:
            trail.record(service, name, call, error, request.user_agent.string)
            raise
        trail.record(service, name, call, result, request.user_agent.string)
        if fault:
            raise fault.error()
        return result if isinstance(result, Response) else wire.reply(model, result or {})


def _perform(service: str, model: Any, call: Call) -> Json | Response | None:
    handler = model and OPERATIONS.get((service, xform_name(model.name)))
    if not handler:
        return call.moto()
    if service == "autoscaling" and model.input_shape:
        wire.check_limits(model.input_shape, call.params)
    if service == "ec2" and call.params.get("DryRun"):
        raise AwsError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)
    result: Json | Response | None = handler(call)
    return result


def _ask_moto(region: Region, service: str, request: Request) -> Response:
    if service == "cloudformation":
        extensions.install_stacks(region.cloud)
    return ask_moto(region.account, request)
