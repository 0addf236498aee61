"""CloudWatch alarms. No metric is evaluated: SetAlarmState moves them."""

import json

from werkzeug import Response

from rollwright.sandbox.aws.operations import Call, Json, iso, operation, scaling_page
from rollwright.sandbox.aws.scaling import settle


@operation("cloudwatch")
def set_alarm_state(call: Call) -> Response:
    region, name = call.region, call.params["AlarmName"]
    alarm = region.moto("cloudwatch").alarms.get(name)
    before, reason = (alarm.state_value, alarm.state_reason) if alarm else (None, None)
    response = call.moto()
    if alarm and alarm.state_value != before:
        data = {
            "version": "1.0",
            "oldState": {"stateValue": before, "stateReason": reason},
            "newState": {"stateValue": alarm.state_value, "stateReason": alarm.state_reason},
        }
        region.alarm_history.append(
            {
                "AlarmName": name,
                "AlarmType": "CompositeAlarm" if alarm.rule else "MetricAlarm",
                "Timestamp": region.clock.stamp(),
                "HistoryItemType": "StateUpdate",
                "HistorySummary": f"Alarm updated from {before} to {alarm.state_value}",
                "HistoryData": json.dumps(data),
            }
        )
        state = {"value": alarm.state_value, "reason": alarm.state_reason, "timestamp": iso(region.clock.now)}
        detail = {"alarmName": name, "state": state, "previousState": {"value": before}}
        arn = region.arn("cloudwatch", f"alarm:{name}")
        region.raise_event("aws.cloudwatch", "CloudWatch Alarm State Change", detail, [arn])
        for group in region.groups.values():
            if group.refresh:
                settle(group)
    return response


@operation("cloudwatch")
def describe_alarm_history(call: Call) -> Json:
    params = call.params
    found = [
        item
        for item in call.region.alarm_history
        if all(params.get(key, item[key]) == item[key] for key in ("AlarmName", "HistoryItemType"))
        and item["AlarmType"] in (params.get("AlarmTypes") or ["MetricAlarm"])
        and params.get("StartDate", item["Timestamp"]) <= item["Timestamp"]
        and params.get("EndDate", item["Timestamp"]) >= item["Timestamp"]
    ]
    items, token = scaling_page(call, found if params.get("ScanBy") == "TimestampAscending" else found[::-1])
    return {"AlarmHistoryItems": list(items), "NextToken": token}
