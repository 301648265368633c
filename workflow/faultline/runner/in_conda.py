"""Start one job in the rules' conda environment: `python in_conda.py LOG THREADS`.

That environment holds only the libraries. Faultline is loaded from where this file lies, so the
jobs run the very code that planned them. PYTHONPATH would bring its neighbours along too.
"""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).parents[1]
    spec = importlib.util.spec_from_file_location("faultline", package / "__init__.py")
    assert spec and spec.loader
    sys.modules["faultline"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["faultline"])

    from faultline.runner.execution import run_logged

    sys.exit(run_logged(*sys.argv[1:3]))
