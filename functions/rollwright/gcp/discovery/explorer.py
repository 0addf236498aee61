"""The reads that `discover` adds to a survey of every managed instance group."""

from msgspec import ValidationError, convert, to_builtins

from rollwright.commands.doctor import Examination
from rollwright.discovery.fleet import PUBLIC_IMAGES, Coverage, Lineage, Parameters, Sighting, UnsureError
from rollwright.gcp.doctor.groups import PUBLIC_PROJECTS, read_launches
from rollwright.gcp.doctor.iam import Iam
from rollwright.gcp.doctor.permissions import vm_account
from rollwright.gcp.rollout.adapter import GcpPass
from rollwright.gcp.rollout.images import is_family
from rollwright.gcp.rollout.native import as_gcp
from rollwright.model.groups import Group
from rollwright.normalize.google import resource_name
from rollwright.policy.gcp import GcpSource


class GcpExplorer:
    def __init__(self, exam: Examination) -> None:
        assert isinstance(exam.reader, GcpPass)
        self._exam, inventory = exam, exam.reader.inventory
        self._google, self._library = inventory.google, inventory.library
        self._projects = sorted(exam.view.snapshot.listed, key=lambda p: (p != self._google.project, p))
        self._sources: dict[str, str] = {}
        """By group key: the project of its images."""
        self.sightings = []
        groups = {member.key: member.listed for member in exam.members}
        for key, manager in inventory.seen.items():
            group = groups.get(key)
            template = as_gcp(group).native.template if group else inventory.templates.get(manager.template)
            place = {"project": manager.project, "region": manager.region}
            labels = (template.labels if template else {}) | manager.config.get("labels", {})
            self.sightings.append(Sighting("gcp", key, manager.name, place, labels, manager.project, group))

    def cover(self, coverage: Coverage) -> None:
        coverage.projects += self._projects

    def followed(self, channel: str) -> Lineage:
        source = self._exam.view.policy.channel(channel).gcp
        try:
            whole = GcpSource(source.project or self._google.project, source.family or channel, source.labels)
            return Lineage(convert(to_builtins(whole), GcpSource), channel)
        except ValidationError:
            # The channel's name could not be a family's.
            return Lineage(source, channel, channel=channel)

    def lineage(self, group: Group, followed: set[str]) -> Lineage:
        named = as_gcp(group).native.template.image
        families = {(named.split("/")[1], resource_name(named))} if is_family(named) else set()
        for image in group.images:
            raw = self._library.find(image) if image.created else None
            if raw and not raw.get("family"):
                raise UnsureError(
                    "The group's image is in no family, and a channel follows a family. Add the image and "
                    "its successors to a family: gcloud compute images update IMAGE --family FAMILY"
                )
            if raw:
                families.add((image.owner, raw["family"]))
            elif image in group.launches and not is_family(named):
                if error := self._library.denied.get(image.id.partition("#")[0]):
                    self._exam.skip("image", group.key, error)
                raise UnsureError("The group's image is deleted, or you may not read it.")
        if len(families) != 1:
            raise UnsureError("The group launches or runs images of several families.")
        ((project, family),) = families
        self._sources[group.key] = project
        return Lineage(
            GcpSource(project, family), family, project, (PUBLIC_IMAGES,) * (project in PUBLIC_PROJECTS)
        )

    def examine(self, channels: dict[str, str], named: set[str]) -> list[Parameters]:
        iam, accounts = Iam(self._google), set()
        for member, properties in read_launches(self._exam, self._google).items():
            for identity in properties.get("serviceAccounts", ()) if member.key in channels else ():
                with self._exam.checking("service accounts", member.listed.owner):
                    accounts.add(vm_account(iam, member, identity["email"]))
        tagged = {channels[each.key] for each in self.sightings if each.key in channels.keys() - named}
        sources = {project for key, project in self._sources.items() if key in named}
        sources.update(filter(None, (self._exam.view.policy.channel(name).gcp.project for name in tagged)))
        values = {
            "projects": [project for project in self._projects if project != self._google.project],
            "image_projects": sorted(sources - {*self._projects, *PUBLIC_PROJECTS}),
            "vm_service_accounts": sorted(accounts),
        }
        given = {name: value for name, value in values.items() if value}
        return [Parameters("gcp", self._google.project, given, [])] if given else []
