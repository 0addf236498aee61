"""A Google Cloud user, with what tests want to know besides."""

import json

from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.gcp.deployment import COMMAND, ROLLOUT

WEB = {"rollwright-channel": "web"}
_READS = ("get", "list", "aggregatedList", "listManagedInstances", "listErrors", "getHealth", "getFromFamily")


class Project(GcpUser):
    QUICK = "channels: {web: {waves: {1: {soak: 2m}}}}\n"

    def without_steps(self):
        self.QUICK = "channels: {web: {waves: {1: {soak: 2m, steps: []}}}}\n"
        self.sandbox.set_policy(self.QUICK)

    def tune(self, **entry):
        self.sandbox.set_policy(f"{self.QUICK}groups: [{json.dumps({'match': '*'} | entry)}]")

    def enrol(self, name="web", size=2, tags=None, image="web-1", signal=True, **shape):
        """A group that follows the channel web, and is running."""
        self.group(name, image, size, WEB | (tags or {}), signal, **shape)
        self.sandbox.advance(60)

    def pool(self, name, checked=True):
        """Put the group in a target pool."""
        checks = [self.change("POST", "global/httpHealthChecks", {"name": name})] if checked else []
        pool = self.change("POST", "regions/us-central1/targetPools", {"name": name, "healthChecks": checks})
        self.patch(name, targetPools=[pool])

    def plan(self, name="web"):
        return next(group for group in self.command(action="plan")["groups"] if group["name"] == name)

    def settle(self, minutes=180):
        for _ in range(minutes // 4):
            self.sandbox.advance(240)
            if all(group["action"] in ("none", "hold") for group in self.command(action="plan")["groups"]):
                # One more tick, for what is tidied last.
                return self.sandbox.advance(120)
        raise AssertionError(self.command(action="plan"))

    def roll(self, image="web-2", **more):
        self.publish(image, **more)
        self.settle()

    def templates(self):
        scopes = self.call("GET", "aggregated/instanceTemplates")["items"].values()
        return sorted(each["name"] for scope in scopes for each in scope.get("instanceTemplates", ()))

    def published(self, name="web"):
        (bucket,) = self.sandbox.gcp.storage.buckets.values()
        return next(
            (json.loads(blob.data) for key, blob in bucket.items() if key.endswith(f"/{name}.json")), None
        )

    def calls(self, since=0):
        """Those of the functions."""
        return [call for call in self.sandbox.calls[since:] if call["caller"] in (ROLLOUT, COMMAND)]

    def writes(self, since=0):
        return [call for call in self.calls(since) if call["operation"].partition(".")[2] not in _READS]

    def patches(self):
        return [call["params"]["body"] for call in self.calls() if call["operation"].endswith(".patch")]

    def notices(self):
        return [json.loads(notice["message"]) for notice in self.sandbox.gcp.notifications]

    def log(self):
        lines = (line for name in (ROLLOUT, COMMAND) for line in self.sandbox.function_logs[name])
        return [json.loads(line) for line in lines if line.startswith("{")]

    def redelivered(self):
        """Takes note of the invocations that raised, and returns their messages."""
        messages = [error["errorMessage"] for _, error in self.sandbox.functions.failures]
        self.sandbox.functions.failures.clear()
        return messages
