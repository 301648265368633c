"""The `params` of a rule: what it runs, and everything that should make it run again."""

import json
import shlex
import sys
from collections.abc import Callable
from typing import Any

from pydantic_core import to_jsonable_python

from faultline.planning.code_digest import code_digest

# Settings go through stdin, which has no limit on length.
SHELL = "{params.command} {log:q} {threads} <<< {params.settings:q}"

_ORDER_ONLY = "after"  # an input of this name is waited for, and not passed to the job


def job(
    name: str,
    settings: Callable[[Any], dict[str, Any]] = lambda _: {},
    watch: Callable[[Any], object] = lambda _: None,
) -> dict[str, Any]:
    """`name` is `module:function` in faultline.jobs. Both functions take the wildcards.

    The job gets its settings and named files as arguments. A change of `watch` only reruns it.
    """

    # Snakemake does not track a param that takes `input`, so a moved Python reruns nothing.
    def command(wildcards: Any, input: Any, output: Any) -> str:
        inputs = {key: value for key, value in input.items() if key != _ORDER_ONLY}
        files = json.dumps({"input": inputs, "output": dict(output.items())})
        return shlex.join([sys.executable, "-P", "-m", "faultline.jobs", name, files])

    return {
        "command": command,
        "settings": lambda wildcards: json.dumps(to_jsonable_python(settings(wildcards))),
        "watch": lambda wildcards: json.dumps(watch(wildcards)),
        "code": lambda wildcards: code_digest(f"faultline.jobs.{name.split(':')[0]}"),
    }
