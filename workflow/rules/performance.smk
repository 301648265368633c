with deferred_imports():
    from faultline.stages.performance.figures import plot_classes, plot_performance, plot_scores
    from faultline.stages.performance.jobs import (
        list_predictions,
        measure_by_id,
        measure_classes,
        measure_gaps,
        measure_performance,
    )
    from faultline.stages.performance.preprocessing import try_preprocessing


rule measure_performance:
    input:
        after=prediction_paths,
    output:
        table=table("performance"),
        wiring_note=f"{WORK}/sanity.json",
    log:
        f"{LOGS}/measure_performance/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(measure_performance),
        prediction_files=prediction_files,
        reference=lambda w: audit_of(w).reference,
    shell:
        SHELL


rule measure_gaps:
    input:
        after=prediction_paths,
    output:
        gaps=table("gaps"),
        class_gaps=table("class_gaps"),
        disparities=table("disparities"),
        intersections=table("intersections"),
        overlaps=table("subgroup_overlaps"),
    log:
        f"{LOGS}/measure_gaps/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(measure_gaps),
        prediction_files=prediction_files,
        reference=lambda w: audit_of(w).reference,
    shell:
        SHELL


rule try_preprocessing:
    input:
        spec=spec_file,
        samples=reference_samples,
    output:
        wiring_note=f"{WORK}/preprocessing.json",
    log:
        f"{LOGS}/try_preprocessing/{{audit}}.log",
    benchmark:
        f"{LOGS}/try_preprocessing/{{audit}}.tsv"
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(try_preprocessing),
        decision=lambda w: decision_of(w).without_chosen_threshold(),
    shell:
        SHELL


rule plot_performance:
    input:
        table=result("performance.csv"),
    output:
        figure=figure("performance"),
    log:
        f"{LOGS}/plot_performance/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_performance),
    shell:
        SHELL


rule measure_classes:
    input:
        after=prediction_paths,
    output:
        classes=table("classes"),
        weak_classes=table("weak_classes"),
        operating_points=table("operating_points"),
        curves=table("curves"),
        calibration=table("calibration"),
        calibration_error=table("calibration_error"),
        risk_calibration=table("risk_calibration"),
        risk_curve=table("risk_curve"),
    log:
        f"{LOGS}/measure_classes/{{audit}}.log",
    benchmark:
        f"{LOGS}/measure_classes/{{audit}}.tsv"
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(measure_classes),
        prediction_files=prediction_files,
    shell:
        SHELL


rule list_predictions:
    input:
        after=both_models_paths,
    output:
        table=table("predictions"),
    log:
        f"{LOGS}/list_predictions/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(list_predictions),
        prediction_files=prediction_files,
        compared=compared_files,
    shell:
        SHELL


rule plot_classes:
    input:
        classes=result("classes.csv"),
        thresholds=result("operating_points.csv"),
    output:
        figure=figure("classes"),
    log:
        f"{LOGS}/plot_classes/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_classes),
    shell:
        SHELL


rule plot_scores:
    input:
        classes=result("classes.csv"),
        points=result("curves.csv"),
        bins=result("calibration.csv"),
        risks=result("risk_curve.csv"),
    output:
        curves=figure("curves"),
        reliability=figure("calibration"),
        risk_calibration=figure("risk_calibration"),
    log:
        f"{LOGS}/plot_scores/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_scores),
    shell:
        SHELL


rule measure_by_id:
    input:
        after=prediction_paths,
    output:
        overall=table("per_id/performance"),
        classes=table("per_id/classes"),
    log:
        f"{LOGS}/measure_by_id/{{audit}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(measure_by_id),
        prediction_files=prediction_files,
        pooling=lambda w: audit_of(w).per_id,
    shell:
        SHELL
