from faultline.models.hub import WEIGHTS_FILE
from faultline.stages.mechanisms.plan import read_expected

with deferred_imports():
    from faultline.stages.shortcuts.figures import plot_shortcuts
    from faultline.stages.shortcuts.jobs import try_shortcuts


include: "functions/shortcuts.smk"


rule try_shortcuts:
    input:
        after=lambda w: reference_predictions(w).paths(),
        object_weights=object_weights,
    output:
        features=table("shortcuts/features"),
        samples=table("shortcuts/samples"),
        classes=table("shortcuts/classes"),
        examples=f"{WORK}/shortcuts/examples.json",
        changed=f"{WORK}/shortcuts/changed.npz",
        failures=f"{WORK}/shortcuts/failures.json",
    log:
        f"{LOGS}/try_shortcuts/{{audit}}.log",
    benchmark:
        f"{LOGS}/try_shortcuts/{{audit}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            try_shortcuts,
            reads=files_for_shortcuts,
            model_calls=lambda w: audit_of(w).shortcuts.calls,
        ),
        prediction_files=reference_predictions,
        embedding_tensor=lambda w: scope_of(w).model.embedding,
        calls=lambda w: audit_of(w).shortcuts.calls,
        expected=expected_features,
        seed=SEED,
    shell:
        SHELL


rule plot_shortcuts:
    input:
        features=result("shortcuts/features.csv"),
        saved_examples=f"{WORK}/shortcuts/examples.json",
    output:
        flips=figure("shortcuts/flips"),
        examples=figure("shortcuts/examples"),
    log:
        f"{LOGS}/plot_shortcuts/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_shortcuts),
    shell:
        SHELL
