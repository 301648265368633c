"""Why Faultline encodes feature columns with numpy, and not with scikit-learn's encoders.

Both give the same matrix. But the jobs that encode are short processes with no other use for
scikit-learn, so each would pay for importing it. This measures the CPU time of such a process.
"""

import resource
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from faultline.arrays import Array
from faultline.data.cells import fold
from faultline.data.features import encode_categories, encode_numbers

N_SAMPLES = 10_000
CATEGORIES = [f"job {index}" for index in range(30)]
JOBS = [f"Job {index % 40}" for index in range(N_SAMPLES)]
AGES = np.resize([23.0, 61.5, np.nan, 40.0], N_SAMPLES)


def with_faultline() -> Array:
    numbers = encode_numbers(AGES, float(np.nanmean(AGES)))
    return np.hstack([numbers, encode_categories(JOBS, CATEGORIES)])


def with_sklearn() -> Array:
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    centred = StandardScaler(with_std=False).fit_transform(AGES[:, None])
    imputer = SimpleImputer(strategy="constant", fill_value=0, add_indicator=True)
    encoder = OneHotEncoder(categories=[CATEGORIES], handle_unknown="ignore", sparse_output=False)
    one_hot = encoder.fit_transform([[fold(job)] for job in JOBS])
    is_other = 1 - one_hot.sum(axis=1)
    return np.column_stack([imputer.fit_transform(centred), one_hot, is_other])


ENCODERS = {"faultline": with_faultline, "sklearn": with_sklearn}


def process_seconds(encoder: str) -> float:
    """The CPU time of a new process that encodes the table once."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", __name__, encoder], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime - before.ru_utime) + (after.ru_stime - before.ru_stime)


def compare() -> Iterator[dict[str, object]]:
    np.testing.assert_allclose(with_sklearn(), with_faultline())
    for name in ENCODERS:
        seconds = min(process_seconds(name) for _ in range(3))
        yield {"case": "A job that encodes features", "implementation": name, "seconds": seconds}


if __name__ == "__main__":
    ENCODERS[sys.argv[1]]()
