"""Splits a property into the entries that are declared one by one, each in a form that can be compared."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rollwright.drift.declarations import UNKNOWN, is_marked
from rollwright.drift.effects import member
from rollwright.drift.model import Path
from rollwright.drift.pairing import NAMELESS
from rollwright.normalize.documents import parsed_json
from rollwright.normalize.iam import canonical_policy
from rollwright.normalize.network import canonical_address, canonical_permission, canonical_protocol
from rollwright.normalize.scalars import as_text

_PEERS = (
    *("CidrIp", "CidrIpv6", "SourcePrefixListId", "DestinationPrefixListId"),
    *("SourceSecurityGroupId", "DestinationSecurityGroupId"),
)
_ORIGIN_IDENTITY = f"arn:aws:iam::cloudfront:user/CloudFront Origin Access Identity {UNKNOWN}"


class Entry(NamedTuple):
    steps: Path
    """Beneath the property."""
    value: Any
    forms: tuple[Any, ...]
    """Two entries are the same if they share one."""


Split = Callable[[Any], Iterator[Entry]]


def each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def names(value: Any) -> Iterator[Entry]:
    return (Entry((NAMELESS,), name, (name,)) for name in each(value))


def keyed(*keys: str) -> Split:
    """For entries whose other members are checked on the resource that declares them."""

    def split(value: Any) -> Iterator[Entry]:
        for entry in each(value):
            yield Entry((NAMELESS,), entry, ({key: as_text(member(entry, key)) for key in keys},))

    return split


def statements(policy: Any) -> Iterator[Entry]:
    """A statement's Sid grants nothing, so it is only a label."""
    policy = parsed_json(policy) if isinstance(policy, str) else policy
    for statement in each(policy.get("Statement") if isinstance(policy, dict) else policy):
        if not isinstance(statement, dict):
            yield Entry(("Statement", NAMELESS), statement, (UNKNOWN,) * is_marked(statement))
            continue
        (form,) = canonical_policy({"Statement": statement})["Statement"]
        sid, forms = form.pop("Sid", NAMELESS), [form]
        if member(form, "Principal", "CanonicalUser"):
            # S3 stores a CloudFront identity under its ARN.
            forms.append(form | {"Principal": {"AWS": [_ORIGIN_IDENTITY]}})
        yield Entry(("Statement", str(sid)), statement, tuple(forms))


def permissions(policy: Any) -> Iterator[Entry]:
    """Lambda writes a permission's statement itself, so it is also known by what a template gives of it."""
    for entry in statements(policy):
        form = entry.forms[0] if entry.forms else None
        principals, conditions = (member(form, key) for key in ("Principal", "Condition"))
        tests = conditions.values() if isinstance(conditions, dict) else ()
        given = {
            "Sid": entry.steps[-1],
            "Action": member(form, "Action"),
            "Principal": list(principals.values()) if isinstance(principals, dict) else principals,
            **{
                key: [t[key] for t in tests if member(t, key)]
                for key in ("aws:sourcearn", "aws:sourceaccount")
            },
        }
        yield entry._replace(forms=(*entry.forms, *[given] * (entry.steps[-1] != NAMELESS)))


def inline_policies(value: Any) -> Iterator[Entry]:
    for policy in each(value):
        name = member(policy, "PolicyName") or UNKNOWN
        for entry in statements(member(policy, "PolicyDocument") if isinstance(policy, dict) else policy):
            forms = tuple({"policy": name, "statement": form} for form in entry.forms)
            yield Entry((str(name), "PolicyDocument", *entry.steps), entry.value, forms)


def group_rules(value: Any) -> Iterator[Entry]:
    """A description grants nothing."""
    for rule in each(value):
        if not isinstance(rule, dict):
            yield Entry((NAMELESS,), rule, (rule,))
            continue
        rule, protocol = canonical_permission(rule), canonical_protocol(rule.get("IpProtocol"))
        form = {port: as_text(rule.get(port, -1)) for port in ("FromPort", "ToPort")}
        # A group that is given by name is returned by id.
        peer = next((str(rule[key]) for key in _PEERS if rule.get(key)), f"sg-{UNKNOWN}")
        yield Entry((NAMELESS,), rule, (form | {"protocol": protocol, "peer": canonical_address(peer)},))
