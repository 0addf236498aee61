"""A forecast, as sentences for people."""

from datetime import timedelta

from rollwright.planner.forecast.outlook import Forecast
from rollwright.planner.view import View
from rollwright.policy.moments import in_utc
from rollwright.policy.values import spoken


def describe(view: View, forecast: Forecast) -> str:
    image, sentences = forecast.release.label, []
    if finish := forecast.finish:
        left = spoken(timedelta(minutes=max(1, round((finish - view.now) / timedelta(minutes=1)))))
        sentences.append(f"{image} finishes on {in_utc(finish)} at the earliest, in {left}.")
    else:
        sentences.append(f"No finish time can be given for {image}, because {forecast.unknown}.")
    if window := forecast.window:
        sentences.append(
            f"The next window that the rollout needs, for {window.label}, opens on {in_utc(window.time)}."
        )
    answers = " and ".join(each for each in forecast.assumes if each != "calendars")
    taken = [f"{answers} come at once"] * bool(answers)
    taken += ["the change calendars stay open"] * ("calendars" in forecast.assumes)
    if taken:
        sentences.append(f"This assumes that {', and that '.join(taken)}.")
    if number := forecast.estimated:
        groups = f"{number} groups have" if number > 1 else "1 group has"
        sentences.append(f"{groups} no earlier rollout to go by, so the estimate is rough.")
    if forecast.left_out:
        names = view.names([view.groups[key] for key in forecast.left_out])
        sentences.append(f"Not counted, because held or unreachable: {names}.")
    return " ".join(sentences)
