"""From an image's name to the pattern of its lineage."""

from datetime import UTC, datetime, timedelta

import pytest

from rollwright.discovery.fleet import UnsureError
from rollwright.discovery.names import Patterns
from rollwright.policy.image_patterns import as_filter, example, matches


def pattern(*names):
    """For the last of these, which were built a day apart."""
    start = datetime(2025, 1, 1, tzinfo=UTC)
    created = {name: start + timedelta(days=day) for day, name in enumerate(names)}
    return Patterns(created, {names[-1]}).of(names[-1]).pattern


# The name, a later build's, and another lineage's.
@pytest.mark.parametrize(
    "row",
    [
        "web-20250101 | web-20300101 | web-api-20250101",
        "web20250101 | web20250102 | web2-20250101",
        "db20250101 | db20250102 | cd20250101",
        "web 2025-01-01T10-00-00.123Z | web 2026-12-31T23-59-59.000Z | web api 2025-01-01T10-00-00.123Z",
        "web-2025-3-5 | web-2025-11-25 | web-a-2025-3-5",
        "web-250305-1022 | web-260101-0000 | web-a-250305-1022",
        "web-5Jan2025 | web-15Feb2025 | web-api-5Jan2025",
        "web-2025-12 | web-2026-01 | web-api-2025-12",
        "web-20250101.9 | web-20250101.10 | web-20250101.9-debug",
        "web_20250101_v2 | web_20250102_v1 | web_20250101_api",
        "web.r12.2019-01-02.0304 | web.r13.2020-02-03.1405 | api.r12.2019-01-02.0304",
        "web-v1.2.3 | web-v2.0.10 | web-v1.3.0-rc1",
        "web-1-2-3 | web-2-0-0 | web-api-1-2-3",
        "web-1.2.3-20250101 | web-1.3.0-20250201 | web-api-1.2.3-20250101",
        "web-1.2.3-14-ga94f3c1 | web-1.3.0-2-gdeadbee | web-1.2.3-14-ga94f3c1-dirty",
        "web-1234567 | web-a94f3c10 | web-db-a94f3c1",
        "web-build-99-a94f3c1 | web-build-100-0000000 | web-build-api-a94f3c1",
        "web-41-us-east-1 | web-42-us-east-1 | web-41-us-east-2",
        "app-1.0.0-h12.abc1234-20250305102231 | app-1.1.0-h13.def5678-20250405102231 | app-20250305102231",
        "app-java17-1.2.3 | app-java17-2.0.0 | app-java21-1.2.3",
        "app-python3.11-20250101 | app-python3.11-20250102 | app-python3.12-20250101",
        "api-v2-20250101 | api-v2-20250102 | api-v3-20250101",
        "base-22.04-20250101 | base-22.04-20250102 | base-24.04-20250101",
        "kafka-3.6.1-20250101 | kafka-3.6.2-20250102 | kafka-3.7.0-20250101",
        "amazon-eks-node-1.29-v20250101 | amazon-eks-node-1.29-v20250202 | amazon-eks-node-1.30-v20250101",
        "capa-ubuntu-22.04-v1.28.3-1700000000 | capa-ubuntu-22.04-v1.28.9-1710000000"
        " | capa-ubuntu-22.04-v1.29.0-1710000000",
        "debian-12-amd64-20240717-1811 | debian-12-amd64-20250101-1977 | debian-13-amd64-20240717-1811",
        "AlmaLinux OS 9.4.20240509 | AlmaLinux OS 9.4.20240805 | AlmaLinux OS 8.9.20240509",
        "Server-2012-R2-2024.10.09 | Server-2012-R2-2025.01.15 | Server-2016-R2-2024.10.09",
        "al2023-ami-2023.6.20241010.0-kernel-6.1 | al2023-ami-2023.10.20260101.1-kernel-6.1"
        " | al2023-ami-2023.6.20241010.0-kernel-6.12",
    ],
)
def test_the_pattern_takes_a_later_build_and_no_other_lineage(row):
    name, later, other = row.split(" | ")

    found = pattern(name)

    assert [matches(found, each) for each in (name, later, other)] == [True, True, False]
    assert matches(as_filter(found), later)
    assert matches(found, example(found))
    assert pattern(other, name) == found


_LINEAGES = [
    *("web", "web-api", "web2", "web-2", "web-v2", "web-db", "web-arm64", "web-k8s-1.29", "web-k8s-1.30"),
    *(f"{start}-{release}" for start in ("web", "ubuntu") for release in ("22.04", "24.04", "22-04", "2204")),
    *(
        "debian-11",
        "debian-12",
        "win-2019",
        "win-2022",
        "rhel-8.10",
        "rhel-9.10",
        "web-java-17",
        "web-java-21",
    ),
]


@pytest.mark.parametrize(
    "layout",
    [
        *(
            "%Y%m%d",
            "%Y-%m-%d",
            "%Y.%m.%d",
            "%Y%m%d%H%M%S",
            "%Y-%m-%d-%H%M",
            "%Y-%m-%dT%H-%M-%SZ",
            "%d-%m-%Y",
        ),
        *("%d%b%Y", "17%j%H%M0", "v%y.%j.0", "%y.%j.0-%Y%m%d", "build-%y%j", "a%jf%M", "%Y%m%d-a%jf%M"),
    ],
)
def test_lineages_with_one_layout_stay_apart(layout):
    old, new = datetime(2025, 1, 10, 1, 2, tzinfo=UTC), datetime(2026, 12, 31, 23, 59, tzinfo=UTC)
    running = {f"{lineage}-{old:{layout}}": old for lineage in _LINEAGES}
    coming = [f"{lineage}-{new:{layout}}" for lineage in _LINEAGES]
    patterns = Patterns(running, set(running))

    for name, next_build in zip(running, coming, strict=True):
        found = patterns.of(name).pattern
        assert [each for each in coming if matches(found, each)] == [next_build], found


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("web-41-20250101 web-42-20250102 web-43-20250103", "web-[0-9]+-20??????"),
        ("web-41-20250101 web-41-20250102", "web-41-20??????"),
        ("api-1.9.4 api-2.0.1 api-1.9.5", "api-1.[0-9.]+"),
        ("api-1.9.5 api-1.9.4 api-2.0.1", "api-[0-9.]+"),
        ("store-2.8.2-20250101 store-3.6.1-20250101", "store-3.[0-9.]+-20??????"),
        ("debian-10-20250101 debian-11-20250102 debian-12-20250103", "debian-12-20??????"),
        ("web-20250101-1 web-20250101-2 web-20250102-1", "web-20??????-[0-9]+"),
        ("server-20250101.1 server-20250102", "server-[0-9.]+"),
    ],
)
def test_earlier_builds_show_what_a_number_means(names, expected):
    assert pattern(*names.split()) == expected


@pytest.mark.parametrize("ends", ["1735725600 1735725900 1735726200", "a94f3c1 a94f3c1 a94f3c1"])
def test_numbered_siblings_from_one_run_of_a_pipeline_stay_apart(ends):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    created = {f"worker-{n}-{end}": start + timedelta(minutes=5 * n) for n, end in enumerate(ends.split(), 1)}

    assert [Patterns(created, set(created)).of(name).builds for name in created] == [(n,) for n in created]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("golden", "no date"),
        ("ubuntu-22.04", "no date"),
        ("worker-2 worker-1", "no date"),
        ("packer-1700000000", "does not say"),
        ("client-1234567-20250101 client-7654321-20250102", "may be an id"),
        ("AwsBackup_i-0123456789abcdef0_20250101", "named after an instance"),
        ("web-412-20250101", "too few builds"),
        ("web-20250101 web-41", "would also match web-20250101"),
    ],
)
def test_a_doubtful_name_gets_no_pattern(names, words):
    with pytest.raises(UnsureError, match=words):
        pattern(*names.split())


@pytest.mark.parametrize(
    ("text", "name", "is_match"),
    [
        ("web [base]-[0-9]+", "web [base]-12", True),
        ("web [base]-[0-9]+", "web b-12", False),
        ("web-[0-9]", "web-12", False),
        ("web-[0-9^\\z-a(]+", "web-1z-(", True),
    ],
)
def test_only_a_bracket_that_begins_with_the_digits_is_a_class(text, name, is_match):
    assert matches(text, name) is is_match
