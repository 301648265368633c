with deferred_imports():
    from faultline.stages.shortcuts.jobs.experiment import try_shortcuts
    from faultline.stages.shortcuts.jobs.plot import plot_shortcuts

on_reference = lambda w: PLAN.evaluated(w.audit, [audit_of(w).reference])
expected_features = lambda w: {
    name: [
        *audit_of(w).shortcuts.expected.get(name, []),
        *inquiring(w).stage.expected.get(name, []),
    ]
    for name in [*audit_of(w).shortcuts.expected, *inquiring(w).stage.expected]
}


rule try_shortcuts:
    input:
        after=lambda w: on_reference(w).paths(),
    output:
        features=table("shortcuts/features"),
        samples=table("shortcuts/samples"),
        classes=table("shortcuts/classes"),
        examples=f"{WORK}/shortcuts/examples.json",
        changed=f"{WORK}/shortcuts/changed.npz",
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
        job=job(try_shortcuts, model_calls=lambda w: audit_of(w).shortcuts.calls),
        evaluated=on_reference,
        tensor=lambda w: scope_of(w).model.embedding,
        calls=lambda w: audit_of(w).shortcuts.calls,
        expected=expected_features,
        seed=SEED,
    shell:
        SHELL


rule plot_shortcuts:
    input:
        table=result("shortcuts/features.csv"),
        shown=f"{WORK}/shortcuts/examples.json",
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
