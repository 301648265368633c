"""Each job leaves a receipt among the results: what it was made from, and what it made.

So results prove by themselves whether they are current, wherever they have been moved.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from faultline.digests import text_digest


def read_receipt(path: str) -> dict[str, Any]:
    """`recipe` and `inputs` are digests, and `outputs` has one for each file. Empty if none."""
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        return {}


def inputs_digest(receipts: Iterable[str]) -> str:
    """Of what the jobs before this one have made."""
    return text_digest(read_receipt(path).get("outputs") for path in receipts)
