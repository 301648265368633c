from pathlib import Path

from faultline.auditing.stage import CacheFile, Table
from faultline.runner.outputs import output_paths
from faultline.stages.repair.planning import shipped
from faultline.stages.repair.stage import WRITTEN, model_file

with deferred_imports():
    from faultline.stages.repair.jobs.mend import repair
    from faultline.stages.repair.jobs.plot import plot_repair


# Another stage's table or handover, where the audit has that stage.
if_made = lambda name: lambda w: [
    path for path in output_paths(scope_of(w), Table, CacheFile) if Path(path).match(name)
]


rule repair_model:
    input:
        after=evaluated_files,
        findings=result("findings.json"),
        embeddings=embeddings_of(lambda w: [] if scope_of(w).logged else scope_of(w).scored),
        drawn=if_made("labelled_samples.csv"),
        slices=if_made("slices/members.csv"),
        changed=if_made("shortcuts/changed.npz"),
        user_files=user_files(lambda w: shipped(PLAN, scope_of(w)).values()),
    output:
        results=table("repair/results"),
        targets=table("repair/targets"),
        attempts=table("repair/attempts"),
        fitted=table("repair/fitted"),
        numbers=table("repair/correction"),
        written=f"{WORK}/{WRITTEN}",
    log:
        f"{LOGS}/repair_model/{{audit}}.log",
    benchmark:
        f"{LOGS}/repair_model/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            repair,
            unwatched=lambda w: dict(shipped=shipped(PLAN, scope_of(w))),
            reads=lambda w: shipped(PLAN, scope_of(w)).values(),
            watch=lambda w: list(shipped(PLAN, scope_of(w))),
        ),
        evaluated=evaluated,
        settings=lambda w: audit_of(w).repair,
        tensor=lambda w: scope_of(w).model.embedding,
        seed=SEED,
        model=lambda w: model_file(scope_of(w)),
    shell:
        SHELL


rule plot_repair:
    input:
        targets=result("repair/targets.csv"),
        results=result("repair/results.csv"),
    output:
        figure=figure("repair/changes"),
    log:
        f"{LOGS}/plot_repair/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_repair),
    shell:
        SHELL
