"""The sandbox: both clouds, the deployed functions and the control endpoints, on one loopback port."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import botocore.session
from botocore.config import Config
from werkzeug import Request, Response

from rollwright.errors import BadInputError, unknown
from rollwright.sandbox import control
from rollwright.sandbox.aws.autoscaling.scaling import settle
from rollwright.sandbox.aws.cloud import AwsCloud
from rollwright.sandbox.aws.ec2.image_scans import scan_image
from rollwright.sandbox.aws.faults import Fault
from rollwright.sandbox.aws.iam.identity import access_key
from rollwright.sandbox.aws.parameters import publish_parameter
from rollwright.sandbox.aws.region import ACCOUNT, REGION
from rollwright.sandbox.aws.replies import Json
from rollwright.sandbox.aws.seeding import seed_groups, seed_image
from rollwright.sandbox.breakages import Breakage, Disturbance
from rollwright.sandbox.functions import Functions, Outcome
from rollwright.sandbox.gcp.cloud import GoogleCloud
from rollwright.sandbox.listener import Listener
from rollwright.sandbox.world import SAFETY, SimulatedCloud, World


class FunctionError(Exception):
    """A function raised, crashed or timed out."""

    def __init__(self, outcome: Outcome) -> None:
        self.error = outcome.error or {}
        super().__init__(f"{self.error['errorType']}: {self.error['errorMessage']}\n{outcome.log}")


class Sandbox:
    """moto's state is global, so a process has one live sandbox at a time."""

    def __init__(
        self, policy: Path | None = None, deliver: bool = True, template: Path | None = None
    ) -> None:
        self._first_policy = policy and policy.resolve()
        self._first_deliver = deliver
        self._template = template
        self._advancing = threading.Lock()
        self._clients: dict[tuple[str, str, str], Any] = {}
        self.functions = Functions(self.environment)

    def __enter__(self) -> Self:
        self.reset()
        self._folder = tempfile.TemporaryDirectory(prefix="rollwright-sandbox-")
        self.listener = Listener(self._serve)
        self.url = self.listener.url
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.stop()
        self.functions.stop()
        self._folder.cleanup()

    def reset(self, world: World | None = None) -> None:
        """Back to a fresh deployment in empty clouds, at the real time. Function processes stay warm."""
        with self.functions.turn:
            self.functions.reset()
            self.deliver = self._first_deliver
            self._policy = self._first_policy
            self.world = world or World()
            self.aws = AwsCloud(self.world, self.functions)
            self.aws.deployment.create(self._template)
            self.gcp = GoogleCloud(self.world, self.functions)
            self.gcp.faults = self.aws.faults
            self._clouds: list[SimulatedCloud] = [self.gcp, self.aws]

    def environment(self) -> dict[str, str]:
        variables = {"ROLLWRIGHT_SANDBOX": self.url, **SAFETY}
        for cloud in self._clouds:
            variables |= cloud.environment(self.url)
        return variables | ({"ROLLWRIGHT_POLICY": str(self._policy)} if self._policy else {})

    def client(self, service: str, region: str = REGION, account: str = ACCOUNT) -> Any:
        """A boto3 client of a user in that account. It does not retry."""
        if (service, region, account) not in self._clients:
            self._clients[service, region, account] = self._session.create_client(
                service,
                region,
                endpoint_url=self.url,
                aws_access_key_id=access_key(account),
                aws_secret_access_key="sandbox",
                config=Config(retries={"total_max_attempts": 1}, read_timeout=900, proxies={}),
            )
        return self._clients[service, region, account]

    @cached_property
    def _session(self) -> Any:
        return botocore.session.get_session()

    @property
    def calls(self) -> list[Json]:
        return self.world.calls

    @property
    def deliver(self) -> bool:
        """While this is False, events and schedules that are bound for a function are lost."""
        return self.functions.deliver

    @deliver.setter
    def deliver(self, value: bool) -> None:
        self.functions.deliver = value

    @property
    def trail(self) -> bool:
        return self.aws.trail

    @trail.setter
    def trail(self, value: bool) -> None:
        self.aws.trail = value

    @property
    def function_logs(self) -> dict[str, list[str]]:
        """The lines that each function has printed, by its name."""
        return self.functions.logs

    def function_environment(self, name: str) -> dict[str, str]:
        return self.functions.environment(name)

    def invoke(self, name: str, event: Any) -> Any:
        """What the function returns. Raises FunctionError if it fails."""
        outcome = self.functions.invoke(name, event)
        if outcome.error:
            raise FunctionError(outcome)
        return outcome.result

    def set_policy(self, text: str) -> None:
        self._policy = Path(self._folder.name, "rollwright.yaml")
        self._policy.write_text(text, encoding="utf-8")

    def advance(self, seconds: float) -> None:
        if not seconds >= 0:
            raise BadInputError(f"The clock only moves forward, not by {seconds} seconds.")
        with self._advancing, self.functions.turn:
            self.world.clock.advance(seconds)

    def break_image(
        self,
        image: str,
        after_seconds: float | None = None,
        application_only: bool = False,
        *,
        group: str | None = None,
        share: float = 1,
        powers_off: bool = False,
        until_seconds: float | None = None,
        balancer: str | None = None,
    ) -> Breakage:
        breakage = control.checked(
            Breakage,
            image=image,
            after_seconds=after_seconds,
            application_only=application_only,
            group=group,
            share=share,
            powers_off=powers_off,
            until_seconds=until_seconds,
            balancer=balancer,
        )
        with self.functions.turn:
            self._image_names(image)
            self._check_name("group", group, lambda cloud: cloud.group_names())
            self._check_name("load balancer", balancer, lambda cloud: cloud.balancer_names())
            self.world.breakages.add(breakage, self.world.clock.now)
            self._look_at_instances()
        return breakage

    def mend_image(self, image: str) -> None:
        """End all of the image's breakages, whether they gave its id or its name."""
        with self.functions.turn:
            names = {image} & self.world.breakages.images
            self.mend(*self.world.breakages.of(tuple(names | self._image_names(image, required=not names))))

    def mend(self, *breakages: Breakage) -> None:
        """End just these, as `break_image` returned them."""
        with self.functions.turn:
            for breakage in breakages:
                self.world.breakages.remove(breakage)
            self._look_at_instances()

    def disturb(
        self,
        group: str,
        what: Disturbance,
        count: int = 1,
        *,
        image: str | None = None,
        instance: str | None = None,
    ) -> list[str]:
        """Strike the group's oldest running instances, and return their ids or names.

        `image` and `instance` narrow the choice.
        """
        control.checked(control.Disturb, group=group, what=what, count=count, image=image, instance=instance)
        with self.functions.turn:
            self._check_name("group", group, lambda cloud: cloud.group_names())
            found = [
                machine
                for cloud in self._clouds
                for machine in cloud.machines(group)
                if image in (None, *machine.images) and instance in (None, machine.name)
            ]
            if len(found) < count:
                raise BadInputError(
                    f"The group {group} has {len(found)} such running instances, not {count}. "
                    "Nothing was disturbed."
                )
            for cloud in self._clouds:
                cloud.disturb(group, set(found[:count]), what)
        return [machine.name for machine in found[:count]]

    def notifications(self) -> list[Json]:
        """What each cloud's notification topic got: subject, message, attributes, topic and time."""
        aws = [message for message in self.aws.published if message["topic"] == self.aws.deployment.topics[0]]
        return aws + self.gcp.notifications

    def fail(
        self,
        service: str,
        operation: str,
        code: str,
        status: int = 400,
        times: int = 1,
        after_effect: bool = False,
        when: Callable[[Json], bool] | None = None,
    ) -> Fault:
        """Fail the next calls. `when` gets each call as it appears in `calls`, and must make none itself."""
        self.aws.faults.append(Fault(service, operation, code, status, times, after_effect, when))
        return self.aws.faults[-1]

    def limit_capacity(self, group: str, limited: bool = True) -> None:
        """Make every Auto Scaling group of this name fail to launch, until `limited` is False."""
        with self.functions.turn:
            found = self.aws.groups_named(group)
            if not found:
                raise unknown("group", group, sorted(self.aws.group_names()))
            for each in found:
                each.out_of_capacity, each.retry_at = limited, None
                settle(each)

    def publish_parameter(self, name: str, value: str, region: str = REGION) -> None:
        """Set a public parameter, under /aws/service/."""
        with self.functions.turn:
            publish_parameter(self.aws.region(region), name, value)

    def scan_image(self, image: str, findings: Mapping[str, bool]) -> None:
        """As Amazon Inspector would. `findings` says for each severity that is found whether it has a fix."""
        with self.functions.turn:
            scan_image(self.aws.region(), image, findings)

    def seed_image(self, name: str, *, region: str = REGION, account: str = ACCOUNT, **options: Any) -> str:
        return seed_image(self.aws.region(region, account), name, **options)

    def seed_groups(
        self,
        names: Iterable[str],
        image: str,
        *,
        region: str = REGION,
        account: str = ACCOUNT,
        **options: Any,
    ) -> None:
        seed_groups(self.aws.region(region, account), names, image, **options)

    def _image_names(self, image: str, required: bool = True) -> set[str]:
        names = {name for cloud in self._clouds for name in cloud.image_names(image)}
        if required and not names:
            raise BadInputError(f"Neither cloud has an image with the id or name {image[:300]!r}.")
        return names

    def _check_name(self, kind: str, name: str | None, known: Callable[[SimulatedCloud], set[str]]) -> None:
        if name is not None and name not in (names := set().union(*map(known, self._clouds))):
            raise unknown(kind, name, sorted(names))

    def _look_at_instances(self) -> None:
        for task in self.world.on_break:
            task()

    def _serve(self, request: Request) -> Response:
        if request.path in control.METHODS and "AWS4" not in request.headers.get("Authorization", ""):
            response = control.answer(self, request)
        else:
            with self.functions.turn:
                cloud = next(cloud for cloud in self._clouds if cloud.serves(request.path))
                response = cloud.respond(request)
        response.date = self.world.clock.now
        return response
