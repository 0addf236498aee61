"""One listing answers for many groups, and tells each of them what a call of its own would."""

from collections import Counter
from datetime import timedelta

import pytest

from rollwright.errors import CloudError
from rollwright.events import Hint
from rollwright.gcp.access import open_adapter, open_store
from rollwright.model.evidence import Priority, ReadHealth
from rollwright.model.groups import InstanceState
from rollwright.model.health import Fate
from rollwright.model.records import Records
from rollwright.policy.model import Policy
from tests.gcp.project import WEB

DISKS, OPERATIONS = "disks.aggregatedList", "zoneOperations.list"


class Look:
    """A pass that is about to read the health of all the groups."""

    def __init__(self, gcp):
        self.sandbox, self.since = gcp.sandbox, gcp.sandbox.world.clock.now
        gcp.sandbox.deliver = False
        self.reader = open_adapter(Policy(), open_store("rollwright")).survey(Records(), Hint())
        self.keys = {group.name: group.key for group in self.reader.snapshot.groups}
        self.seen = len(gcp.sandbox.calls)
        self.expect()

    def expect(self):
        self.reader.expect([ReadHealth(key, Priority.SOAK, self.since) for key in self.keys.values()])

    def at(self, name):
        return self.reader.health(self.keys[name], self.since, thorough=True).instances

    def fates(self, name):
        return [ending.fate for each in self.at(name) for ending in each.endings]

    def calls(self, operation):
        return [call["params"] for call in self.sandbox.calls[self.seen :] if call["operation"] == operation]


def fleet(gcp, names, size=2):
    gcp.sandbox.gcp.seed.fleet(names, "global/images/web-1", WEB, size)


def disturb(gcp, name, what):
    cloud = gcp.sandbox.gcp
    cloud.disturb(name, set(cloud.machines(name)[:1]), what)


def test_many_groups_share_one_listing_of_disks_and_one_of_operations(gcp):
    fleet(gcp, [f"app{number}" for number in range(20)])
    look = Look(gcp)

    states = {each.state for name in look.keys for each in look.at(name)}

    assert (states, len(look.calls(DISKS)), len(look.calls(OPERATIONS))) == ({InstanceState.HEALTHY}, 1, 1)


def test_a_shared_listing_is_filtered_and_its_filter_stays_short(gcp):
    fleet(gcp, [f"{'long' * 13}{number}" for number in range(60)], size=1)
    look = Look(gcp)

    for name in look.keys:
        look.at(name)

    lengths = [len(params["filter"]) for params in look.calls(DISKS) + look.calls(OPERATIONS)]
    assert len(lengths) == 6
    assert max(lengths) < 2000


def test_a_group_does_not_wait_for_the_pages_of_a_large_neighbour(gcp):
    fleet(gcp, ["small"])
    fleet(gcp, ["vast"], size=500)
    look = Look(gcp)

    look.at("small")

    assert [params["filter"] for params in look.calls(DISKS)] == ['name eq "small-.*"']


def test_a_repair_between_two_looks_counts_against_its_own_group_only(gcp):
    fleet(gcp, ["web", "web-admin", "api"])
    gcp.sandbox.deliver = False
    disturb(gcp, "web-admin", "failure")
    gcp.sandbox.advance(600)
    look = Look(gcp)

    assert [look.fates(name) for name in ("api", "web", "web-admin")] == [[], [], [Fate.ILL]]
    assert len(look.calls(OPERATIONS)) == 1


def test_a_vm_that_is_stopped_after_the_shared_listing_is_not_blamed(gcp):
    fleet(gcp, ["api"])
    gcp.enrol("web", instanceLifecyclePolicy={"defaultActionOnFailure": "DO_NOTHING"})
    look = Look(gcp)
    look.at("api")

    disturb(gcp, "web", "stop")

    assert look.fates("web") == [Fate.TAKEN_AWAY]


@pytest.mark.parametrize("why", ["further reads are announced", "it is too old"])
def test_a_shared_listing_is_dropped_when(gcp, why):
    fleet(gcp, ["api", "db", "web"])
    look = Look(gcp)
    look.at("api")

    disturb(gcp, "web", "spot")
    look.expect() if why.startswith("further") else gcp.sandbox.advance(16)

    assert look.fates("web") == [Fate.TAKEN_AWAY]


def test_a_vm_that_is_newer_than_the_shared_listing_has_its_disk_read(gcp):
    fleet(gcp, ["api", "web"])
    look = Look(gcp)
    look.at("api")
    groups = gcp.sandbox.gcp.compute.groups
    web = next(g for g in gcp.sandbox.gcp.engine.resources.all("instanceGroupManagers") if g.name == "web")

    groups.lifecycle.launch(web, web.main_version, web.zones[0], at_once=True)

    assert (len(look.at("web")), len(look.calls(DISKS))) == (3, 2)


def test_a_shared_listing_that_fails_is_made_once_and_fails_no_group(gcp):
    fleet(gcp, ["api", "db", "web"])
    look = Look(gcp)
    gcp.sandbox.fail("compute", DISKS, "forbidden", times=1)

    assert [len(look.at(name)) for name in look.keys] == [2, 2, 2]
    assert len(look.calls(DISKS)) == 4


def test_a_zone_that_does_not_answer_fails_only_its_own_groups(gcp):
    fleet(gcp, ["api", "db"])
    seed = gcp.sandbox.gcp.seed
    seed.group("web", seed.template("web", "global/images/web-1", labels=WEB), location="us-central1-b")
    look = Look(gcp)
    gcp.sandbox.gcp.set_reachable("us-central1-b", False)
    look.at("api")
    gcp.sandbox.gcp.set_reachable("us-central1-b", True)

    assert len(look.at("db")) == 2
    with pytest.raises(CloudError, match="could not reach us-central1-b"):
        look.at("web")


def test_each_clone_gets_the_tags_of_its_own_groups_vms(gcp):
    seed, names = gcp.sandbox.gcp.seed, ["api", "db", "web", "www"]
    for number, name in enumerate(names):
        params = {
            "sourceImage": "global/images/web-1",
            "resourceManagerTags": {"tagKeys/2": f"tagValues/2{number}"},
        }
        disks = [{"boot": True, "autoDelete": True, "initializeParams": params}]
        tags = {"tagKeys/1": f"tagValues/1{number}"}
        seed.group(name, seed.template(name, "", labels=WEB, disks=disks, resourceManagerTags=tags))

    gcp.roll()

    for group in gcp.sandbox.gcp.engine.resources.all("instanceGroupManagers"):
        number, vm = names.index(group.name), group.vms[0]
        assert (vm.image.name, vm.instance.tags, vm.disk.tags) == (
            "web-2",
            {"tagKeys/1": f"tagValues/1{number}"},
            {"tagKeys/2": f"tagValues/2{number}"},
        )


def test_a_rollout_makes_few_calls_for_each_group_and_publishes_them_all(gcp):
    names = [f"app{number}" for number in range(41)]
    fleet(gcp, names)
    gcp.sandbox.advance(timedelta(minutes=5).total_seconds())
    seen = len(gcp.sandbox.calls)

    gcp.publish("web-2")
    gcp.sandbox.advance(3600)

    calls = Counter(call["operation"] for call in gcp.calls(seen))
    assert {(gcp.published(name)["image"][-5:], gcp.published(name)["rolling"]) for name in names} == {
        ("web-2", False)
    }
    # One before each of its two patches, and one after the first. The canary has a third patch.
    assert calls["instanceGroupManagers.get"] == 3 * 41 + 1
    passes = calls["instanceGroupManagers.aggregatedList"]
    assert max(calls[DISKS], calls[OPERATIONS]) < 2 * passes
    assert calls["instanceTemplates.get"] + calls["instances.get"] + calls["disks.get"] < 41
    downloads = [
        call for call in gcp.calls(seen) if call["params"].get("object", "").startswith("published/")
    ]
    assert len(downloads) < 41
