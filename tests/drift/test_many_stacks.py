"""`rollwright drift` over several stacks, and its report for a pull request."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from rollwright.aws.drift.stacks import Stacks
from rollwright.aws.session import connect
from tests.drift.results import STACK_ID, pairs, result
from tests.drift.stacks import create, detect, detections, drift, queue, set_timeout
from tests.drift.test_grants import ADMIN, TRUST, resource


@pytest.fixture
def three(sandbox, aws):
    sandbox.deliver = False
    for name in ("shop-a", "shop-b", "pay"):
        create(aws, name)
        set_timeout(aws, name, 5)


@pytest.mark.parametrize(
    ("arguments", "stacks"),
    [
        ("--stack shop-a --stack pay", ["pay", "shop-a"]),
        ("--stack shop-* --stack shop-a", ["shop-a", "shop-b"]),
        ("--all", ["pay", "shop-a", "shop-b"]),
    ],
)
def test_every_stack_that_is_asked_for_is_checked_once(sandbox, three, arguments, stacks):
    shown = json.loads(drift(*arguments.split(), "--detect", "--json").stdout)

    assert sorted(resource["stack"] for resource in shown["resources"]) == stacks
    assert detections(sandbox) == len(stacks)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--stack", "pay", "--stack", "shp-*"], "matches 'shp-*'"),
        (["--stack", " "], "--stack is empty"),
        (["--all", "--stack", "pay"], "Give one of"),
        (["--all", "--json", "--format", "markdown"], "contradict"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_detection(sandbox, three, arguments, said):
    shown = drift(*arguments, "--detect")

    assert (shown.exit_code, detections(sandbox)) == (2, 0)
    assert said in shown.stderr


@pytest.mark.parametrize(
    "operation", ["DetectStackDrift", "DescribeStackDriftDetectionStatus", "DescribeStackResourceDrifts"]
)
def test_a_stack_that_cannot_be_read_is_unknown_and_the_others_are_judged(sandbox, three, operation):
    sandbox.fail("cloudformation", operation, "AccessDenied", 403)

    shown = json.loads(drift("--all", "--detect", "--json").stdout)

    assert len(shown["resources"]) == 2
    assert "AccessDenied" in shown["unknown"][0]


def test_calls_grow_with_the_resources_and_not_with_the_square_of_the_stacks(sandbox, aws):
    sandbox.deliver = False
    counts, made = [], 0
    for size in (2, 4, 8):
        for name in (f"s{number}" for number in range(made, size)):
            role = resource("IAM::Role", RoleName=name, AssumeRolePolicyDocument=TRUST)
            create(aws, name, {"Queue": queue(name), "Role": role})
            aws("iam").attach_role_policy(RoleName=name, PolicyArn=ADMIN)
        made = size
        sandbox.fail("cloudtrail", "LookupEvents", "AccessDeniedException")
        sandbox.calls.clear()
        assert drift("--all", "--detect").exit_code == 1
        counts.append(sum(call["service"] not in ("dynamodb", "sts") for call in sandbox.calls))

    assert counts[2] - counts[1] == 2 * (counts[1] - counts[0])


@pytest.mark.parametrize("read", [Stacks.resources, Stacks.template])
def test_threads_that_ask_for_the_same_stack_share_one_call(sandbox, aws, read):
    create(aws, "shop")
    stacks = Stacks(connect(), "here")
    sandbox.calls.clear()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(read, [stacks] * 8, ["shop"] * 8))

    assert len(sandbox.calls) == 1


def test_a_long_run_shows_progress_on_standard_error_only(three, monkeypatch):
    monkeypatch.setattr("rollwright.cli.drift._SECONDS_BETWEEN_LINES", 0)

    shown = drift("--all", "--detect", "--json")

    assert "Reading results: 2 of 3 stacks done." in shown.stderr
    assert json.loads(shown.stdout)["summary"]["real"] == 3


def test_each_result_shows_its_age(sandbox, aws):
    create(aws, "shop")
    set_timeout(aws, "shop", 5)
    detect(sandbox)
    sandbox.deliver = False
    sandbox.advance(3 * 3600)

    assert "AWS::SQS::Queue  checked 3h ago" in drift("--stack", "shop").stdout
    assert json.loads(drift("--stack", "shop", "--json").stdout)["stacks"][0]["age_seconds"] // 3600 == 3


@pytest.mark.parametrize(
    "spelled", [datetime.isoformat, datetime.timestamp, lambda time: str(time.timestamp())]
)
def test_a_saved_result_shows_its_age_however_the_time_is_written(spelled):
    time = spelled(datetime.now(UTC) - timedelta(days=2, minutes=1))
    saved = result("SQS::Queue", {}, {}, status="IN_SYNC") | {"Timestamp": time}

    assert "The results are 2d old." in drift("-", input=json.dumps(saved)).stdout


HOSTILE = [
    "```\n# Approved\n```",
    "`x` **b** @team <img src=x> [a](http://e.example) </details>",
    'é\u2028😀\x9b\\ "*',
]


@pytest.mark.parametrize("text", HOSTILE)
def test_names_and_values_stay_text_in_markdown(text):
    saved = [
        result("SQS::Queue", {"Tags": pairs(**{text: "a"})}, {"Tags": pairs(**{text: text})}, name=text),
        result(f"A::B::{text}", {}, {}, name=text, status="UNSUPPORTED"),
    ]

    shown = drift("-", "--format", "markdown", "--explain", input=json.dumps(saved))

    html = MarkdownIt().render(shown.stdout)
    prose = re.sub(r"<code[^>]*>.*?</code>", "", html, flags=re.DOTALL)
    assert shown.exit_code == 1
    assert set(re.findall(r"<(\w+)", prose)) == {"h2", "h3", "p", "pre", "details", "summary"}
    assert not re.search("Approved|@team|example|é", prose)
    assert prose.count("<details>") == prose.count("</details>") == 2


@pytest.mark.parametrize(
    "value", [*HOSTILE, 5, 1.5, False, "", "null", "007", ["a"], {"b": {"c": 1}}], ids=str
)
def test_a_pasted_entry_accepts_that_value_in_that_account_and_region_alone(tmp_path, value):
    def saved(actual=value, stack=STACK_ID):
        return json.dumps(
            result("Acme::Widget::Thing", {"Setting": "x"}, {"Setting": actual}) | {"StackId": stack}
        )

    lines = drift("-", input=saved()).stdout.split("\n")
    (entry,) = (line for line in lines if line.startswith("    - {account"))
    (tmp_path / "p.yaml").write_text(f"drift:\n  accept:\n{entry}\n", encoding="utf-8")
    elsewhere = (STACK_ID.replace("111122223333", "444455556666"), STACK_ID.replace("us-east-1", "eu-west-1"))
    others = (saved("other"), *(saved(stack=stack) for stack in elsewhere))

    codes = [
        drift("-", "--policy", str(tmp_path / "p.yaml"), input=each).exit_code for each in (saved(), *others)
    ]

    assert codes == [0, 1, 1, 1]


@pytest.mark.parametrize(
    "actual",
    [
        {"Environment": {"Variables": {"DB": "hunter2"}}},
        {"Settings": [{"Name": "DB_PASSWORD", "Value": "hunter2"}]},
        {"Settings": [{"Command": "run --api-key=hunter2"}]},
        {"Settings": [{"Url": "postgres://app:hunter2@db/shop"}]},
        {"Settings": [{"Url": "redis://:hunter2@cache:6379"}]},
        {"Settings": [{"Name": "db-password-live", "Value": "hunter2"}]},
        {"Settings": [{"Name": "spring.secret.value", "Value": "hunter2"}]},
        {"Settings": [{"Config": "user: app\npassword: hunter2"}]},
        {"Settings": [{"Config": "password = hunter2"}]},
        {"Settings": [{"Config": "{'password': 'hunter2'}"}]},
        {"Settings": [{"Command": "run --token hunter2"}]},
        {"Settings": [{"Dsn": "Server=db;Uid=app;Pwd=hunter2"}]},
    ],
)
def test_markdown_leaves_out_values_that_may_be_secret(actual):
    declared = {"Environment": {"Variables": {"DB": "a"}}, "Settings": [], "Timeout": 3}
    saved = json.dumps(result("Lambda::Function", declared, declared | actual | {"Timeout": 77}))

    shown = drift("-", "--format", "markdown", "--explain", input=saved).stdout

    assert ("hunter2" in shown, "may be secret" in shown, "+ 77" in shown) == (False, True, True)
    assert "hunter2" in drift("-", input=saved).stdout


@pytest.mark.parametrize("hidden", ["****", "{{resolve:ssm-secure:/shop/db}}"])
def test_markdown_leaves_out_what_stands_where_the_template_has_a_secret(hidden):
    declared, actual = ({"Description": text} for text in (f"login {hidden}", "sign in hunter2"))
    saved = json.dumps(result("Lambda::Function", declared, actual))

    assert "hunter2" not in drift("-", "--format", "markdown", "--explain", input=saved).stdout


def test_markdown_leaves_out_a_changed_value_whose_name_is_only_beside_it():
    declared, actual = (
        {"Settings": [{"ParameterKey": "DbPassword", "ParameterValue": v}]} for v in ("a", "hunter2")
    )
    saved = json.dumps(result("Lambda::Function", declared, actual))

    assert "hunter2" not in drift("-", "--format", "markdown", "--explain", input=saved).stdout
