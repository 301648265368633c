"""The command line: `faultline init`, `check`, `run`, `demo`, `annotate`, `export` and `import`."""

import argparse
import sys
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path

from faultline.errors import FaultlineError
from faultline.runner.messages import error_lines


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "faultline", description="Find out where a classifier will fail, and why."
    )
    parser.add_argument("--version", action="version", version=version("faultline"))
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, about: str) -> argparse.ArgumentParser:
        # Without allow_abbrev=False, a flag meant for Snakemake could be taken for one of ours.
        return commands.add_parser(name, help=about, description=about, allow_abbrev=False)

    init = command("init", "Write a commented config for a model and its samples.")
    init.add_argument(
        "--model",
        type=Path,
        help="an ONNX file or its folder; leave out if the table has predictions",
    )
    init.add_argument(
        "--table", type=Path, required=True, help="a table, or a folder with a subfolder per class"
    )
    init.add_argument(
        "--candidate",
        type=Path,
        action="append",
        default=[],
        help="new data to compare; repeatable",
    )
    init.add_argument("--label", metavar="COLUMN", help="the column of true classes")
    init.add_argument(
        "--classes", nargs="+", metavar="NAME", help="in output order, or a file with one a line"
    )
    init.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", dest="settings",
        help="a key of the model or dataset, such as preprocess.size=299 or root=a; repeatable",
    )  # fmt: skip
    init.add_argument(
        "-o", "--output", type=Path, default=Path("faultline.yaml"), help="default: faultline.yaml"
    )
    check = command("check", "Validate a config, and show what a run would do.")
    check.add_argument("config", type=Path)
    run = command("run", "Run a config's audits. Flags after CONFIG go to Snakemake.")
    run.add_argument("config", type=Path)
    demo = command("demo", "Run the demo in the current folder. Flags go to Snakemake.")
    for one in (run, demo):
        one.add_argument(
            "--fail-on",
            choices=("high", "medium", "low"),
            help="exit with 3 if a finding is this severe or worse",
        )
    annotate = command("annotate", "Serve an audit's open tasks to people, in a browser.")
    export = command("export", "Write the open tasks for Label Studio.")
    take = command("import", "Take in a sheet of labels, Label Studio's JSON or SECA's JSON lines.")
    for one in (annotate, export, take):
        one.add_argument("config", type=Path)
        one.add_argument("--audit", help="needed where several have `mechanisms` or `labelling`")
    annotate.add_argument(
        "--worker", action="append", default=[], metavar="NAME", help="add a person; repeatable"
    )
    annotate.add_argument(
        "--revoke", action="append", default=[], metavar="NAME",
        help="end a person's link, and serve nothing; repeatable",
    )  # fmt: skip
    annotate.add_argument(
        "--release", action="store_true",
        help="give the last export's tasks back to the pages, and serve nothing",
    )  # fmt: skip
    annotate.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    annotate.add_argument("--port", type=int, default=8765, help="default: 8765")
    export.add_argument("folder", type=Path)
    take.add_argument(
        "--overwrite", action="store_true", help="also take answers that were corrected since"
    )
    take.add_argument("file", type=Path)
    return parser


def main(arguments: list[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):  # a class name must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    given, flags = parser.parse_known_args(arguments)
    if flags and given.command not in ("run", "demo"):
        parser.error(f"unrecognised arguments: {' '.join(flags)}")
    try:
        # Imported here, so that `run` and `--help` do not wait for onnxruntime.
        if given.command == "init":
            from faultline.cli.init.command import init

            del given.command
            return init(**vars(given))
        if given.command == "check":
            from faultline.cli.check import check

            return check(given.config)
        if given.command in ("annotate", "export", "import"):
            from faultline.cli.annotate import COMMANDS

            return COMMANDS[vars(given).pop("command")](**vars(given))
        from faultline.cli.run import run

        return run(getattr(given, "config", None), flags, given.fail_on)
    except FaultlineError as error:
        print(error_lines(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Finished stages are kept; run the command again to go on.", file=sys.stderr)
        return 130
