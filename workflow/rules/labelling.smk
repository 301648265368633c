from faultline.stages.labelling.plan import labels_of

with deferred_imports():
    from faultline.stages.labelling.jobs import measure_labels, write_sheet


rule measure_labels:
    input:
        after=prediction_paths,
        embeddings=embeddings_of(lambda w: scope_of(w).scored),
    output:
        request=f"{WORK}/labelling/request.json",
        samples=table("labelled_samples"),
        table=table("labelled_measures"),
        verdicts=table("labelled_verdicts"),
        conflicts=table("label_conflicts"),
    log:
        f"{LOGS}/measure_labels/{{audit}}.log",
    benchmark:
        f"{LOGS}/measure_labels/{{audit}}.tsv"
    priority: FIRST
    localrule: True  # it writes to the labels' SQLite file, which must not lie between machines
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(measure_labels),
        prediction_files=prediction_files,
        settings=lambda w: audit_of(w).labelling,
        task=lambda w: audit_of(w).target or "",
        embedding=lambda w: scope_of(w).embedding,
        seed=SEED,
        labels=lambda w: labels_of(PLAN, scope_of(w)),
    shell:
        SHELL


rule write_label_sheet:
    input:
        request=f"{WORK}/labelling/request.json",
        samples=lambda w: PLAN.samples_file(w.dataset),
        logged_features=lambda w: [PLAN.features_file(w.dataset)] if logged_features(w) else [],
    output:
        sheet=result("labelling/{dataset}.csv"),
    log:
        f"{LOGS}/write_label_sheet/{{audit}}@{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(write_sheet),
        dataset=lambda w: w.dataset,
        prediction_columns=PLAN.config.prediction_columns(),
        labels=lambda w: labels_of(PLAN, scope_of(w)),
    shell:
        SHELL
