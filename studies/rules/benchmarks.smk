import json
import sys

BENCHMARKS = EXPERIMENTS.benchmarks()
STUDY_TARGETS.extend(f"{RESULTS}/{name}/{name}.csv" for name in BENCHMARKS)


def benchmark_folders(wildcards):
    return STUDIES.folders(BENCHMARKS[wildcards.benchmark].data_sets())


# It takes every core, so that nothing runs beside it. It is no job of Faultline's, since those are
# limited to one thread of BLAS and share a warm process.
rule run_benchmark:
    input:
        lambda w: downloaded_folders(benchmark_folders(w)),
    output:
        table=study_table("{benchmark}", "{benchmark}"),
        # Without this file, the next run measures again.
        verdicts=temp(verdicts_file("{benchmark}")),
    log:
        f"{LOGS}/run_benchmark/{{benchmark}}.log",
    wildcard_constraints:
        benchmark="|".join(BENCHMARKS),
    localrule: True
    threads: lambda w: workflow.cores
    params:
        python=sys.executable,
        checkout=str(workflow_folder()),
        settings=lambda w: BENCHMARKS[w.benchmark].model_dump_json(),
        folders=lambda w: json.dumps(benchmark_folders(w)),
        kept=f"{STUDY_CACHE}/{{benchmark}}/work",
    shell:
        "PYTHONPATH={params.checkout:q}${{PYTHONPATH:+:$PYTHONPATH}} "
        "{params.python:q} -P -m studies.benchmark {wildcards.benchmark} "
        "--settings {params.settings:q} --folders {params.folders:q} --kept {params.kept:q} "
        "--table {output.table:q} --verdicts {output.verdicts:q} > {log:q} 2>&1"
