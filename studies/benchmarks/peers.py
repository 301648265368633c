"""Faultline beside its peers, in one run and on the same threads. Needs the extra `peers`.

    python benchmarks/peers.py --data FOLDER [--threads N] [ROW ...]

FOLDER holds cxr_nih/, mnist/ and models/winml_mnist.onnx. A row stops the run if the two sides
disagree, and the exit code is 1 if a ratio misses its target.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from rows import composition, distances, models, rerun

ROWS = {  # with the least ratio wanted, of the peer's cost to ours
    "composition": (composition.model_calls, 10),
    "region_scoring": (models.region_scoring, 0.9),
    "extraction": (models.extraction, 0.9),
    "energy": (distances.energy, 10),
    "local_energy": (distances.local_energy, 1.5),
    "persistence": (distances.persistence, 25),
    "permutation": (distances.permutation, 100),
    "fixed_batch": (models.fixed_batch, 2),
    "rerun": (rerun.nothing_to_do, 0.5),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--threads", type=int, default=1, help="of BLAS and faiss. A job has 1")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    given, missed = parser.parse_args(), 0
    if unknown := set(given.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()!r}. Choose from {', '.join(ROWS)}")
    print(f"{'row':16}{'ours':>9}{'peer':>9}{'ratio':>8}{'target':>8}")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(given.threads):
        for name in given.rows or ROWS:
            measure, target = ROWS[name]
            ours, peer, ratio = measure(given.data.absolute(), Path(scratch))
            missed += (short := bool(ratio < target))
            print(f"{name:16}{ours:9.4g}{peer:9.4g}{ratio:8.2f}{target:8g}{'  missed' * short}")
            sys.stdout.flush()
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
