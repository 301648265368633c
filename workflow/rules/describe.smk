from faultline.models.hub import WEIGHTS_FILE
from faultline.stages.describe.stage import TOKENIZER_FILE

with deferred_imports():
    from faultline.stages.describe.erasing import erase_context
    from faultline.stages.describe.jobs import describe_classes, describe_slices


include: "functions/describe.smk"


rule describe_classes:
    input:
        after=lambda w: reference_predictions(w).paths(),
        weights=describer_file(WEIGHTS_FILE),
        tokenizer=describer_file(TOKENIZER_FILE),
        saliency=output_if_made("mechanisms/saliency.csv"),
    output:
        status=table("describe/status"),
        regions=table("describe/regions"),
        concepts=table("describe/concepts"),
        phrases=f"{WORK}/describe/phrases.npz",
    log:
        f"{LOGS}/describe_classes/{{audit}}.log",
    benchmark:
        f"{LOGS}/describe_classes/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=4000,
    params:
        job=job(describe_classes, reads=own_describer_files),
        prediction_files=reference_predictions,
        own_terms=lambda w: audit_of(w).describe.terms,
        n_images=lambda w: audit_of(w).describe.n_images // 2,
        seed=SEED,
    shell:
        SHELL


rule erase_context:
    input:
        after=lambda w: reference_predictions(w).paths(),
        regions=result("describe/regions.csv"),
        concepts=result("describe/concepts.csv"),
    output:
        table=table("describe/erased"),
    log:
        f"{LOGS}/erase_context/{{audit}}.log",
    benchmark:
        f"{LOGS}/erase_context/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(erase_context),
        prediction_files=reference_predictions,
    shell:
        SHELL


rule describe_slices:
    input:
        after=prediction_paths,
        weights=describer_file(WEIGHTS_FILE),
        phrases=f"{WORK}/describe/phrases.npz",
        members=result("slices/members.csv"),
    output:
        table=table("describe/slices"),
    log:
        f"{LOGS}/describe_slices/{{audit}}.log",
    benchmark:
        f"{LOGS}/describe_slices/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=4000,
    params:
        job=job(describe_slices, reads=own_describer_files),
        prediction_files=prediction_files,
        n_images=lambda w: audit_of(w).describe.n_images // 2,
        seed=SEED,
    shell:
        SHELL
