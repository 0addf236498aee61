"""Whether each account can launch the images that its groups go to, and go back to."""

from rollwright.aws.rollout.groups import as_aws
from rollwright.aws.rollout.images.amis import Amis, is_launchable
from rollwright.aws.rollout.images.sources import owners_of
from rollwright.aws.rollout.scope import ScopeReader
from rollwright.aws.session import Aws, Json
from rollwright.commands import doctor_fleet
from rollwright.commands.doctor import Code, Examination
from rollwright.model.images import Image
from rollwright.planner.group_view import GroupView

_LAPSING = {"CreationDateCondition", "DeprecationTimeCondition", "ScanResultCondition"}


def check_sharing(exam: Examination, reader: ScopeReader, members: list[GroupView]) -> None:
    """Another owner's image must be shared with the account, and get past its Allowed AMIs setting."""
    foreign = [
        (member, image)
        for member in members
        for image in dict.fromkeys(
            [*exam.operations[member].images.values(), *doctor_fleet.earlier_images(exam, member)]
        )
        if image.owner != member.listed.owner
    ]
    sources = (exam.view.policy.channel(m.settings.channel).aws for m in members if m.settings.channel)
    if not foreign and all(owners_of(source) == ("self",) for source in sources):
        return
    settings: Json = {}
    with exam.checking("allowed AMIs", reader.scope.name):
        settings = reader.aws.call("ec2", "get_allowed_images_settings")
    # The survey's own reader knows every image that any account can see.
    here = Amis({})
    here.load(reader.scope, {image.id for _, image in foreign})
    for member, image in foreign:
        if here.raw(image.id):
            continue
        if settings.get("State") == "enabled":
            _not_allowed(exam, member, image, settings)
        elif image in exam.operations[member].images.values() and image not in member.listed.launches:
            _not_shared(exam, member, image, member.listed.owner)
    refused = {image.label for _, image in foreign if (here.raw(image.id) or {}).get("ImageAllowed") is False}
    _note_allowed_images(exam, reader.scope.name, settings, sorted(refused))


def _not_allowed(exam: Examination, member: GroupView, image: Image, settings: Json) -> None:
    by_policy = settings.get("ManagedBy") == "declarative-policy"
    where = "the organization's declarative policy" if by_policy else "the account's criteria"
    exam.find(
        Code.IMAGE_NOT_ALLOWED,
        member,
        f"The account {member.listed.owner} cannot see {image.label}, and has Allowed AMIs enabled.",
        f"Allow the image in {where}. If it is already allowed there, the image is deleted or not shared.",
        ["aws", "ec2", "get-allowed-images-settings", "--region", member.listed.region],
    )


def _note_allowed_images(exam: Examination, scope: str, settings: Json, refused: list[str]) -> None:
    if refused:
        names = ", ".join(refused)
        exam.notes.append(f"Allowed AMIs is in audit mode in {scope}. Once enabled, it would hide {names}.")
    if settings.get("State") == "enabled":
        can_lapse = any(not _LAPSING.isdisjoint(each) for each in settings.get("ImageCriteria", ()))
        lapse = (
            " The criteria test age or scan results, so an image that a rollback needs can be hidden later."
            * can_lapse
        )
        exam.notes.append(
            f"Allowed AMIs is enabled in {scope}. Rollwright cannot see images that fail its criteria.{lapse}"
        )


def check_sharing_from_home(exam: Examination, aws: Aws) -> None:
    """For the accounts that cannot be read: whether the deployment's own images are shared with them."""
    awaiting: dict[Image, list[GroupView]] = {}
    for member in exam.view.groups.values():
        account, _, region = member.listed.scope.rpartition("/")
        for release in exam.awaited(member) if member.absent and account else ():
            copies = [image for image in release.images if image.region == region]
            if [image.owner for image in copies] == [aws.account]:
                awaiting.setdefault(copies[0], []).append(member)
    for image, members in awaiting.items():
        with exam.checking("sharing", image.id):
            grants = aws.in_region(image.region).call(
                "ec2", "describe_image_attribute", ImageId=image.id, Attribute="launchPermission"
            )["LaunchPermissions"]
            # An entry with no account is for everyone, or for an organization that may hold the account.
            accounts = {grant.get("UserId") for grant in grants}
            for member in members:
                if accounts.isdisjoint((None, account := member.listed.scope.partition("/")[0])):
                    _not_shared(exam, member, image, account)


def check_ways_back(exam: Examination, readers: dict[ScopeReader, list[GroupView]]) -> None:
    for reader, members in readers.items():
        earlier = {image.id for member in members for image in doctor_fleet.earlier_images(exam, member)}
        reader.amis.load(reader.scope, earlier)
    doctor_fleet.check_ways_back(
        exam, lambda m, image: is_launchable(as_aws(m.listed).native.reader.amis.raw(image.id))
    )


def _not_shared(exam: Examination, member: GroupView, image: Image, account: str) -> None:
    grant = ["--launch-permission", f"Add=[{{UserId={account}}}]", "--region", image.region]
    exam.find(
        Code.IMAGE_NOT_SHARED,
        member,
        f"{image.label} is not shared with the account {account}.",
        f"Share the image from the account {image.owner}, and have each build do the same.",
        ["aws", "ec2", "modify-image-attribute", "--image-id", image.id, *grant],
    )
