from faultline.stages.leakage import UNKNOWN_REPAIRS
from faultline.stages.leakage.planning import repair_records

with_training = lambda w: audit_of(w).datasets + scope_of(w).training


rule find_leaks:
    input:
        spec=scoring_spec,
        samples=samples_of(with_training),
        embeddings=embeddings_of(lambda w: [] if scope_of(w).logged else with_training(w)),
    output:
        table=table("leakage"),
        unknown_repairs=f"{WORK}/{UNKNOWN_REPAIRS}",
    log:
        f"{LOGS}/find_leaks/{{audit}}.log",
    benchmark:
        f"{LOGS}/find_leaks/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
    params:
        job=job(
            "stages.leakage.jobs:find_leaks",
            lambda w: dict(datasets=audit_of(w).datasets, training=scope_of(w).training),
            reads=lambda w: repair_records(PLAN, scope_of(w)),
        ),
    shell:
        SHELL
