"""Run one job in this process: `python -m faultline.runner LOG THREADS`."""

import sys

from faultline.runner.execution import run_logged

sys.exit(run_logged(*sys.argv[1:3]))
