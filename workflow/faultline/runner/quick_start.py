"""Starts Snakemake as `python -m snakemake` does, but with fewer searches for garbage.

Nearly all that it makes while importing and planning lives on, so those searches find nothing.
"""

import gc
import runpy

if __name__ == "__main__":
    gc.set_threshold(200_000)
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
