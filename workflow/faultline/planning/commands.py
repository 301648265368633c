"""The `params` of a rule: what it runs, and everything that should make it run again."""

import json
import shlex
import sys
from collections.abc import Callable
from typing import Any

from pydantic_core import to_jsonable_python

from faultline.planning.code_digest import CodeDigests

# Settings go through stdin, which has no limit on length.
SHELL = "{params.command} {log:q} {threads} <<< {params.settings:q}"

_ORDER_ONLY = "after"  # an input of this name is waited for, and not passed to the job


def _once(function: Callable[[Any], object]) -> Callable[[Any], str]:
    """Its result as JSON. Snakemake asks again for every waiting job whenever one finishes."""
    known: dict[tuple[str, ...], str] = {}

    def remembered(wildcards: Any) -> str:
        if (key := tuple(wildcards)) not in known:
            known[key] = json.dumps(function(wildcards))
        return known[key]

    return remembered


def job(
    name: str,
    settings: Callable[[Any], dict[str, Any]] = lambda _: {},
    watch: Callable[[Any], object] = lambda _: None,
    *,
    code: CodeDigests | None,
) -> dict[str, Any]:
    """`name` is `module:function` in faultline.jobs. Both functions take the wildcards.

    The job gets its settings and named files as arguments. A change of `watch` only reruns it.
    A cluster job is told to run, so it gets no `code` and watches nothing, which spares it reading
    every file.
    """

    # Snakemake does not track a param that takes `input`, so a moved Python reruns nothing.
    def command(wildcards: Any, input: Any, output: Any) -> str:
        inputs = {key: value for key, value in input.items() if key != _ORDER_ONLY}
        files = json.dumps({"input": inputs, "output": dict(output.items())})
        return shlex.join([sys.executable, "-P", "-m", "faultline.jobs", name, files])

    return {
        "command": command,
        "settings": _once(lambda wildcards: to_jsonable_python(settings(wildcards))),
        "watch": _once(lambda wildcards: code and watch(wildcards)),
        "code": _once(lambda _: code and code.of(f"faultline.jobs.{name.split(':')[0]}")),
    }
