"""The command line: each command's flags, and its exit status."""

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

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        # Without allow_abbrev=False, a flag meant for Snakemake could be taken for one of ours.
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    init = add_command("init", "Write a commented config for a model and its samples.")
    init.add_argument(
        "--model",
        help=(
            "an ONNX file, its folder, or hf://OWNER/MODEL/FILE; leave out if the table has "
            "predictions"
        ),
    )
    init.add_argument(
        "--table",
        type=Path,
        required=True,
        action="append",
        dest="tables",
        metavar="TABLE",
        help="a table, or a folder with a subfolder per class",
    )
    init.add_argument(
        "--join", type=Path, metavar="TABLE", help="a second table, with labels for the same rows"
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
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        dest="settings",
        help="a key of the model or dataset, such as preprocess.size=299 or root=a; repeatable",
    )
    init.add_argument(
        "-o", "--output", type=Path, default=Path("faultline.yaml"), help="default: faultline.yaml"
    )

    check = add_command("check", "Validate a config, and show what a run would do.")
    check.add_argument("config", type=Path)

    run = add_command("run", "Run a config's audits. Flags after CONFIG go to Snakemake.")
    run.add_argument("config", type=Path)
    demo = add_command("demo", "Run the demo in the current folder. Flags go to Snakemake.")
    for subparser in (run, demo):
        subparser.add_argument(
            "--fail-on",
            choices=("high", "medium", "low"),
            help="exit with 3 if a finding is this severe or worse, and not accepted",
        )
        subparser.add_argument(
            "--junit", type=Path, metavar="FILE", help="write the gate's result as JUnit XML"
        )

    accept = add_command("accept", "Let a known finding pass the gate, until it clearly worsens.")
    testset = add_command("testset", "Write a finding's samples as a test set for later models.")
    for subparser in (accept, testset):
        subparser.add_argument("config", type=Path)
        subparser.add_argument("finding_id", metavar="ID", help="as the last run printed it")
        subparser.add_argument("--audit", help="needed where several have that finding")
    accept.add_argument("--reason", required=True, metavar="TEXT", help="why it may stay")
    accept.add_argument("--until", metavar="DATE", help="the last day it holds, such as 2027-03-31")
    testset.add_argument("folder", type=Path)
    testset.add_argument(
        "--at-least",
        type=float,
        default=1,
        metavar="SHARE",
        help="of the cases must pass; default: 1",
    )
    for subparser in (check, accept, testset):
        subparser.add_argument(
            "--config",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            dest="overrides",
            help="as `run` takes it, such as data=FOLDER",
        )

    diff = add_command("diff", "Say what has changed between two audits.")
    diff.add_argument("old", type=Path, help="an audit's folder of results")
    diff.add_argument("new", type=Path)
    diff.add_argument(
        "--markdown", action="store_true", help="for a pull request, with no sample in it"
    )

    annotate = add_command("annotate", "Serve an audit's open tasks to people, in a browser.")
    export = add_command("export", "Write the open tasks for Label Studio.")
    importing = add_command(
        "import", "Take in a sheet of labels, Label Studio's JSON or SECA's JSON lines."
    )
    for subparser in (annotate, export, importing):
        subparser.add_argument("config", type=Path)
        subparser.add_argument(
            "--audit", help="needed where several have `mechanisms` or `labelling`"
        )
    annotate.add_argument(
        "--worker", action="append", default=[], metavar="NAME", help="add a person; repeatable"
    )
    annotate.add_argument(
        "--revoke",
        action="append",
        default=[],
        metavar="NAME",
        help="end a person's link, and serve nothing; repeatable",
    )
    annotate.add_argument(
        "--release",
        action="store_true",
        help="give the last export's tasks back to the pages, and serve nothing",
    )
    annotate.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    annotate.add_argument("--port", type=int, default=8765, help="default: 8765")
    export.add_argument("folder", type=Path)
    importing.add_argument(
        "--overwrite", action="store_true", help="also take answers that were corrected since"
    )
    importing.add_argument("file", type=Path)
    return parser


def _run_command(options: argparse.Namespace, snakemake_flags: list[str]) -> int:
    # Each command is imported here, so that `run` and `--help` do not wait for onnxruntime.
    keywords = dict(vars(options))
    command = keywords.pop("command")
    if command == "init":
        from faultline.cli.init.command import init

        return init(**keywords)
    if command == "check":
        from faultline.cli.check import check

        return check(options.config, options.overrides)
    if command == "accept":
        from faultline.cli.accept import accept

        return accept(**keywords)
    if command == "testset":
        from faultline.cli.testset import testset

        return testset(**keywords)
    if command == "diff":
        from faultline.cli.diff import diff

        return diff(**keywords)
    if command in ("annotate", "export", "import"):
        from faultline.cli.annotate import COMMANDS

        return COMMANDS[command](**keywords)
    from faultline.cli.run import run

    config = options.config if command == "run" else None
    return run(config, snakemake_flags, options.fail_on, options.junit)


def main(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):  # a class name must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser()
    options, other_flags = parser.parse_known_args(arguments)
    if other_flags and options.command not in ("run", "demo"):
        parser.error(f"unrecognised arguments: {' '.join(other_flags)}")
    try:
        return _run_command(options, other_flags)
    except FaultlineError as error:
        print(error_lines(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Finished stages are kept; run the command again to go on.", file=sys.stderr)
        return 130
