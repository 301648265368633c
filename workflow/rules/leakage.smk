from faultline.stages.leakage.plan import repair_records
from faultline.stages.leakage.stage import UNKNOWN_REPAIRS

with deferred_imports():
    from faultline.stages.leakage.jobs import find_leaks


include: "functions/leakage.smk"


rule find_leaks:
    input:
        spec=scoring_spec,
        samples=samples_of(datasets_with_training),
        embeddings=embeddings_of(datasets_to_embed_for_leaks),
        user_files=user_files(repair_record_files),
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
        job=job(find_leaks, reads=repair_record_files),
        datasets=lambda w: audit_of(w).datasets,
        training=lambda w: scope_of(w).training,
    shell:
        SHELL
