"""Every module that adds operations. Importing one installs them."""

from importlib import import_module

from rollwright.sandbox.aws.region import Cloud

MODULES = (
    "alarms",
    "autoscaling.configuration_calls",
    "autoscaling.group_calls",
    "autoscaling.group_member_calls",
    "autoscaling.group_setting_calls",
    "autoscaling.hook_calls",
    "autoscaling.refresh_calls",
    "calendars",
    "cloudformation.cloud_control",
    "cloudformation.drift",
    "cloudformation.stack_calls",
    "cloudtrail.trail_calls",
    "ec2.application_checks",
    "ec2.encryption",
    "ec2.image_calls",
    "ec2.instance_calls",
    "ec2.instance_types",
    "ec2.sole_holders",
    "ec2.tags",
    "ec2.template_calls",
    "ecs.cluster_calls",
    "ecs.provider_calls",
    "iam.identity",
    "iam.permissions",
    "image_builder",
    "load_balancers",
    "messaging.subscriptions",
    "parameters",
    "table_items",
)


def install() -> None:
    for module in MODULES:
        import_module(f"rollwright.sandbox.aws.{module}")


def install_stacks(cloud: Cloud) -> None:
    """moto's CloudFormation imports most of moto, so it is extended only when a call needs it."""
    from rollwright.sandbox.aws.cloudformation import stack_changes, stack_resources

    import_module("rollwright.sandbox.aws.cloudformation.stack_creation")
    stack_changes.install(cloud)
    stack_resources.Resource.cloud = cloud
