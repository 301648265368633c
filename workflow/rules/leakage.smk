from faultline.stages.leakage import UNKNOWN_REPAIRS
from faultline.stages.leakage.planning import repair_records

with deferred_imports():
    from faultline.stages.leakage.jobs import find_leaks


with_training = lambda w: audit_of(w).datasets + scope_of(w).training


rule find_leaks:
    input:
        spec=scoring_spec,
        samples=samples_of(with_training),
        embeddings=embeddings_of(lambda w: [] if scope_of(w).logged else with_training(w)),
        user_files=user_files(lambda w: repair_records(PLAN, scope_of(w))),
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
        job=job(find_leaks, reads=lambda w: repair_records(PLAN, scope_of(w))),
        datasets=lambda w: audit_of(w).datasets,
        training=lambda w: scope_of(w).training,
    shell:
        SHELL
