from faultline.stages.repair.plan import find_companions
from faultline.stages.repair.stage import DELIVERY_FILE, repaired_model_file

with deferred_imports():
    from faultline.stages.repair.figures import plot_repair
    from faultline.stages.repair.jobs import repair_model


include: "functions/repair.smk"


rule repair_model:
    input:
        after=prediction_paths,
        findings=result("findings.json"),
        embeddings=embeddings_of(datasets_to_refit_on),
        chosen_labels=output_if_made("labelled_samples.csv"),
        slices=output_if_made("slices/members.csv"),
        score_shifts=output_if_made("score_shifts.csv"),
        edited=output_if_made("shortcuts/changed.npz"),
        user_files=user_files(lambda w: model_companions(w).values()),
    output:
        results=table("repair/results"),
        targets=table("repair/targets"),
        attempts=table("repair/attempts"),
        fitted=table("repair/fitted"),
        correction=table("repair/correction"),
        thresholds=table("repair/thresholds"),
        delivery=f"{WORK}/{DELIVERY_FILE}",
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
            repair_model,
            unwatched=lambda w: dict(companions=model_companions(w)),
            reads=lambda w: model_companions(w).values(),
            watch=lambda w: list(model_companions(w)),
        ),
        prediction_files=prediction_files,
        settings=lambda w: audit_of(w).repair,
        embedding_tensor=lambda w: scope_of(w).model.embedding,
        seed=SEED,
        model=lambda w: repaired_model_file(scope_of(w)),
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
