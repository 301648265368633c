"""What each rule of a whole run costs. Linux only."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import yaml


def costs(folder: Path, config: dict, *flags: str) -> pd.DataFrame:
    """Each rule's most, over its jobs. They are started cold, so that none shares its memory.

    Snakemake's own record will not do: after 15 s, it looks at a job only twice a minute.
    """
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command, seen = [sys.executable, "-m", "faultline", "run", "config.yaml", *flags], []
    with (folder / "log").open("w") as log:
        environment = os.environ | {"FAULTLINE_WARM": ""}
        run = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    while run.poll() is None:
        with suppress(psutil.Error):
            for child in run.children(recursive=True):
                words, memory = child.cmdline(), child.memory_info()
                job = "faultline.runner" in words
                name = Path(words[-2]).parent.name if job else "snakemake"  # by its log
                sizes = (memory.rss - memory.shared) / 1e6, memory.rss / 1e6
                seen.append((name, *sizes, sum(child.cpu_times()[:2])))
        time.sleep(0.05)
    assert run.returncode == 0, (folder / "log").read_text()
    columns = ["rule", "private MB", "with mapped files", "processor seconds"]
    return pd.DataFrame(seen, columns=columns).groupby("rule").max().round().astype(int)
