"""The draft for Auto Scaling groups."""

from pathlib import Path

import pytest

from rollwright.aws.doctor.patterns import ARN_STARTS, ROOM, size
from rollwright.sandbox.aws.ec2.images import stock_images
from rollwright.sandbox.aws.region import ACCOUNT, REGION
from rollwright.sandbox.demo.aws_user import AwsUser
from tests.cli.running import document, run
from tests.discovery.drafts import DAY, discover, holds, left_out, placed, plan, targets
from tests.fleets import WEB, calls
from tests.organisation import stacks
from tests.organisation.accounts import PRODUCTION, STAGING, WEST, Organisation

AWS = ("--cloud", "aws")


def seed(sandbox, **groups):
    """Each group runs the image of that name."""
    images = {name: sandbox.seed_image(name, age=30 * DAY) for name in dict.fromkeys(groups.values())}
    for group, name in groups.items():
        sandbox.seed_groups([group], images[name])
    return images


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("20250101", "20261231"),
        ("9", "10"),
        ("v1.9.3", "v2.0.0"),
        ("a1b2c3d", "0f9e8d7"),
        ("1700000000", "1800000000"),
    ],
)
def test_a_channel_takes_its_lineages_next_image_and_no_other(sandbox, first, second):
    seed(sandbox, web=f"web-{first}", api=f"web-api-{first}")

    assert placed(discover(*AWS)) == {"web": ("web", 1), "api": ("web-api", 1)}

    for age, name in enumerate(
        (f"web-{second}-debug", f"web-db-{second}", f"web-api-{second}", f"web-{second}")
    ):
        sandbox.seed_image(name, age=age * DAY)
    assert targets(*AWS) == {"web": f"web-{second}", "api": f"web-api-{second}"}


def test_every_group_is_listed_with_its_images_age_and_its_holds(sandbox, aws_user):
    image = seed(sandbox, fine="web-1", stopped="web-1", guarded="web-1")["web-1"]
    sandbox.seed_groups(["tagged"], image, tags={"rollwright-channel": "other", "rollwright-paused": "no"})
    sandbox.seed_image("other-1", tags={"rollwright-publish": "other"}, age=90 * DAY)
    sandbox.seed_groups(["eks"], image, tags={"eks:nodegroup-name": "a"})
    sandbox.seed_groups(["kops"], image, tags={"kubernetes.io/cluster/a": "owned"})
    aws_user.autoscaling.suspend_processes(AutoScalingGroupName="stopped", ScalingProcesses=["Launch"])
    aws_user.autoscaling.set_instance_protection(
        AutoScalingGroupName="guarded",
        InstanceIds=[*aws_user.instance_ids("guarded")],
        ProtectedFromScaleIn=True,
    )

    report = discover(*AWS)

    groups = report["groups"].values()
    assert {round(group["image_age_seconds"] / DAY) for group in groups} == {30}
    assert [group["name"] for group in groups if group["enrolled"]] == ["tagged"]
    assert holds(report) == {
        "eks": ["foreign-owner"],
        "guarded": ["protected-instances"],
        "kops": ["undrained"],
        "stopped": ["suspended"],
    }
    assert left_out(report).keys() == {"eks"}
    assert "# Would be held as suspended: The group has suspended Launch," in report["policy"]


def test_unsure_groups_are_left_out_with_a_comment(sandbox, aws_user):
    images = seed(sandbox, plain="golden", nameless="packer-1700000000", gone="old-1", moving="a-web-1")
    aws_user.ec2.deregister_image(ImageId=images["old-1"])
    version = aws_user.new_version("moving", ImageId=sandbox.seed_image("b-web-1"))
    aws_user.autoscaling.update_auto_scaling_group(
        AutoScalingGroupName="moving", LaunchTemplate={"LaunchTemplateName": "moving", "Version": version}
    )

    report = discover(*AWS)

    causes = left_out(report)
    words = {
        "plain": "no date",
        "nameless": "does not say",
        "gone": "deleted",
        "moving": "not builds of the same image",
    }
    assert [name for name, cause in words.items() if cause not in causes[name]] == []
    assert all(f"#   - {REGION}/{name}\n" in report["policy"] for name in words)


def test_a_group_that_shares_an_alias_with_one_left_out_would_be_held(sandbox, aws_user):
    spec = aws_user.template("shared", aws_user.publish("web-1", None), "$Latest")
    aws_user.group("web", "", LaunchTemplate=spec)
    aws_user.group("eks", "", LaunchTemplate=spec, tags={"eks:nodegroup-name": "a"})

    assert holds(discover(*AWS))["web"] == ["shared-template"]


def test_public_images_never_share_a_channel_with_the_accounts_own(sandbox, aws_user):
    public = next(i for i in stock_images(REGION).values() if i.fields["Name"].startswith("al2023-ami-2023"))
    name = public.fields["Name"]
    copy = aws_user.ec2.copy_image(Name=name, SourceImageId=public.id, SourceRegion=REGION)["ImageId"]
    sandbox.advance(3600)
    aws_user.group("public", public.id)
    aws_user.group("own", copy)

    report = discover(*AWS)

    owners = {each["channel"]: each["aws"]["owners"] for each in report["channels"]}
    assert {group: owners[channel] for group, (channel, _) in placed(report).items()} == {
        "public": [public.fields["OwnerId"]],
        "own": [ACCOUNT],
    }


def test_a_template_that_names_a_parameter_follows_it(sandbox, aws_user):
    public = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"
    ssm = aws_user.client("ssm")
    ssm.put_parameter(
        Name="/ami/web", Value=sandbox.seed_image("golden"), Type="String", DataType="aws:ec2:image"
    )
    for group, parameter in {"public": public, "own": "/ami/web", "fixed": "/ami/web:1"}.items():
        aws_user.group(group, f"resolve:ssm:{parameter}")

    report = discover(*AWS)

    assert [each["aws"] for each in report["channels"]] == [
        {"parameter": public, "owners": ["amazon"]},
        {"parameter": "/ami/web", "owners": [ACCOUNT]},
    ]
    assert left_out(report).keys() == {"fixed"}


def test_a_recipes_channel_takes_its_next_build_once_that_has_passed(sandbox, aws_user):
    builder = aws_user.client("imagebuilder")
    recipe = builder.create_image_recipe(
        name="Web Base",
        semanticVersion="1.0.0",
        parentImage=sandbox.seed_image("parent"),
        components=[{"componentArn": "arn:aws:imagebuilder:us-east-1:aws:component/update-linux/x.x.x"}],
    )["imageRecipeArn"]
    setup = builder.create_infrastructure_configuration(name="setup", instanceProfileName="builder")

    def build(seconds):
        arn = builder.create_image(
            imageRecipeArn=recipe, infrastructureConfigurationArn=setup["infrastructureConfigurationArn"]
        )["imageBuildVersionArn"]
        sandbox.advance(seconds)
        return builder.get_image(imageBuildVersionArn=arn)["image"]["outputResources"]["amis"][0]

    first = build(1800)
    aws_user.group("web", first["image"])
    assert placed(discover(*AWS)) == {"web": ("web-base", 1)}

    second = build(310)
    assert targets(*AWS) == {"web": first["name"]}
    sandbox.advance(1800)
    assert targets(*AWS) == {"web": second["name"]}


def test_a_group_of_two_architectures_gets_one_channel_for_both(sandbox, aws_user):
    for name, architecture in (("web-amd64-1", "x86_64"), ("web-arm64-1", "arm64")):
        aws_user.publish(name, None, architecture)
    main, arm = aws_user.template("main", "web-amd64-1"), aws_user.template("arm", "web-arm64-1")
    overrides = [
        {"InstanceType": "m6i.large"},
        {"InstanceType": "m7g.large", "LaunchTemplateSpecification": arm},
    ]
    mixed = {"LaunchTemplate": {"LaunchTemplateSpecification": main, "Overrides": overrides}}
    aws_user.group("prod", "", MixedInstancesPolicy=mixed)
    aws_user.group("staging", "web-arm64-1")

    assert placed(discover(*AWS)) == {"staging": ("web", 1), "prod": ("web", 2)}


def test_copies_in_other_accounts_and_regions_are_one_lineage_in_the_order_of_the_accounts(sandbox, profiles):
    organisation = Organisation(sandbox, STAGING)
    image = organisation.build("web-20250101", channel=None)
    west = organisation.copy(image)
    sandbox.advance(3600)
    own = organisation.copy(west, PRODUCTION, source=WEST)
    sandbox.advance(3600)
    for group, its_image, region, account in (
        ("aaa", image, REGION, STAGING),
        ("bbb", image, REGION, PRODUCTION),
        ("ccc", own, WEST, PRODUCTION),
    ):
        AwsUser(sandbox, region, account).group(group, its_image)

    report = discover(*profiles, "--region", REGION, "--region", WEST)

    assert placed(report) == {"aaa": ("web", 1), "bbb": ("web", 2), "ccc": ("web", 2)}
    assert [(each["account"], each["values"]) for each in report["parameters"]] == [
        (STAGING, {"NamedGroups": ["aaa"], "MemberAccounts": [PRODUCTION]}),
        (PRODUCTION, {"NamedGroups": ["bbb", "ccc"]}),
    ]
    # The draft lists the Regions, so they need not be named again.
    assert len(plan(*profiles)) == 3


def test_groups_join_a_tagged_channel_behind_its_waves_and_no_other_channel_takes_its_name(sandbox):
    published = sandbox.seed_image("shop-1", tags={"rollwright-publish": "web"})
    sandbox.seed_groups(["pilot"], published, tags=WEB | {"rollwright-wave": "3"})
    sandbox.seed_groups(["shop-prod"], published)
    seed(sandbox, unrelated="web-1")

    report = discover(*AWS)

    assert placed(report) == {
        "pilot": ("web", 3),
        "shop-prod": ("web", 4),
        "unrelated": (f"web-{ACCOUNT}", 1),
    }
    assert report["parameters"][0]["values"] == {"NamedGroups": ["shop-prod", "unrelated"]}


def test_names_and_tags_stay_text(sandbox, aws_user):
    names = [
        "web-*",
        "web-?",
        "web-[ab]",
        "a #b, {c}",
        "null",
        "'\"",
        "123",
        "\N{CJK UNIFIED IDEOGRAPH-65E5} & *x",
    ]
    aws_user.publish("web [base] (eu) @1 'a'-20250101", None)
    spec = aws_user.template("shared", "web [base] (eu) @1 'a'-20250101")
    for name in names:
        aws_user.group(
            name, "", 0, {"env": "dev\nmode: apply\u2028mode: apply\x85\x9b2J"}, LaunchTemplate=spec
        )
    sandbox.seed_groups(["web-a"], sandbox.seed_image("golden"))

    report = discover(*AWS)

    assert placed(report).keys() == set(names)
    assert all(line.isprintable() for line in report["policy"].split("\n"))
    assert "*" not in "".join(report["parameters"][0]["values"]["NamedGroups"])


def test_the_parameters_name_the_roles_and_fit_their_limit_together(sandbox, aws_user):
    iam, image = aws_user.client("iam"), sandbox.seed_image("web-1")
    iam.create_role(RoleName="server", Path="/app/", AssumeRolePolicyDocument="{}")
    iam.create_instance_profile(InstanceProfileName="web")
    iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName="server")
    aws_user.group(
        "solo", "", LaunchTemplate=aws_user.template("solo", image, IamInstanceProfile={"Name": "web"})
    )
    sandbox.seed_groups([f"{team}-{n}" for team in ("pay", "shop") for n in range(45)], image, size=0)

    (parameters,) = discover(*AWS)["parameters"]

    assert parameters["values"] == {
        "InstanceRoles": ["app/server"],
        "NamedGroups": ["pay-*", "shop-*", "solo"],
    }
    assert sum(size(names, ARN_STARTS[key]) for key, names in parameters["values"].items()) <= ROOM
    assert "folded into patterns" in parameters["notes"][0]


@pytest.mark.parametrize("denied", [STAGING, PRODUCTION])
def test_a_denied_read_is_named_and_the_rest_is_drafted(sandbox, profiles, denied):
    for account in (STAGING, PRODUCTION):
        sandbox.seed_groups(["web"], sandbox.seed_image("web-1", account=account), account=account)
    sandbox.fail(
        "ec2", "DescribeImages", "UnauthorizedOperation", 403, 99, when=lambda c: c["account"] == denied
    )
    sandbox.fail("dynamodb", "*", "AccessDeniedException", 400, 99)

    report = discover(*profiles, code=2)

    assert [group["account"] == denied for group in report["groups"].values() if group["left_out"]] == [True]
    assert placed(report) == {"web": ("web", 1)}
    assert "ec2:DescribeImages" in report["problems"][0]
    assert "dynamodb:GetItem" in report["notes"][0]
    assert "# This draft is not complete" in Path("draft.yaml").read_text()
    planned = run("plan", "--policy", "draft.yaml", *profiles, code=2)
    assert "web-1" in planned.stdout
    assert "dynamodb:GetItem" in planned.stderr


def test_many_stacks_are_read_in_one_listing_and_those_to_update_are_named(sandbox, aws_user):
    stacks.create(aws_user, "through", Group=stacks.group("through", policy=stacks.ROLLING))
    aws_user.ids["v01"] = sandbox.seed_image("app-1")
    for name in (f"plain-{number}" for number in range(11)):
        stacks.create(aws_user, name, size=2, Group=stacks.group(name, tags={}))
    seen = len(sandbox.calls)

    report = document("discover", *AWS)

    assert report["parameters"][0]["values"]["NamedStacks"] == ["through"]
    assert len(calls(sandbox, "DescribeStacks", seen)) == 1


def test_a_denied_read_of_templates_is_a_problem(sandbox):
    sandbox.seed_groups(["web"], sandbox.seed_image("web-1"))
    sandbox.fail("ec2", "DescribeLaunchTemplateVersions", "UnauthorizedOperation", 403, 99)

    report = discover(*AWS, code=2)

    assert "ec2:DescribeLaunchTemplateVersions" in report["problems"][0]
    assert "# This draft is not complete" in report["policy"]


def test_a_denied_read_of_a_container_groups_provider_is_a_problem(sandbox):
    sandbox.seed_groups(["web"], sandbox.seed_image("web-1"), tags={"AmazonECSManaged": ""})
    sandbox.fail("ecs", "DescribeCapacityProviders", "AccessDeniedException", 400, 99)

    report = discover(*AWS, code=2)

    assert "ecs:DescribeCapacityProviders" in report["problems"][0]
