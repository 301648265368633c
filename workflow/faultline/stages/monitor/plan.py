"""What `faultline check` says of the monitor."""

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.errors import counted
from faultline.models.spec import ModelSpec
from faultline.stages.monitor.stage import Monitor
from faultline.stages.monitor.timeline import cut_windows


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    if not plan.inspecting:  # a run leaves reading a log to its jobs
        return Preview()
    lines = []
    for name in scope.scored_candidates:
        if plan.is_pending(name) or plan.config.datasets[name].embeddings:
            continue
        windows = cut_windows(plan.samples(name), scope.settings(Monitor).every)
        if windows:
            span = f"from {windows[0].start} to {windows[-1].start}"
            lines.append(f"monitor: {name} has {counted(len(windows), 'window')}, {span}")
    return Preview(lines)
