"""Starts Snakemake as `python -m snakemake` does, while another core loads the jobs' libraries."""

import os
import runpy
from contextlib import nullcontext

from faultline.runner.garbage import collect_garbage_rarely
from faultline.runner.warm import kept_warm

if __name__ == "__main__":
    collect_garbage_rarely()
    # On one core, a run with nothing to do would wait for libraries that it never uses.
    with kept_warm() if (os.cpu_count() or 1) > 1 else nullcontext():
        runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
