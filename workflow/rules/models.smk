rule download_file:
    output:
        file=f"{LAYOUT.downloads}/{{hub_file}}",
    log:
        f"{LOGS}/download_file/{{hub_file}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("download:download_file", lambda w: dict(name=w.hub_file)),
    shell:
        SHELL


rule build_resnet:
    output:
        model=PLAN.resnet_file("{model}"),
    log:
        f"{LOGS}/build_resnet/{{model}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "resnet:build_resnet",
            lambda w: dict(source=PLAN.resnet_source(w.model)),
            watch=lambda w: PLAN.weights_digest(w.model),
        ),
    shell:
        SHELL


rule train_model:
    input:
        samples=lambda w: PLAN.samples_file(MODELS[w.model].train.dataset),
        backbone=lambda w: users_own(PLAN.backbone_files(w.model)),
        after=lambda w: PLAN.downloads(w.model),
    output:
        model=LAYOUT.built_model("{model}"),
    log:
        f"{LOGS}/train_model/{{model}}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if MODELS[w.model].train.backbone else 1
    resources:
        mem_mb=4000,
    params:
        **job(
            "train:train_model",
            lambda w: dict(
                recipe=MODELS[w.model].train,
                wiring=PLAN.wiring(w.model),
                classes=PLAN.classes(w.model),
                seed=None if MODELS[w.model].train.backbone else SEED,
            ),
            watch=lambda w: PLAN.own_digest(w.model),
        ),
    shell:
        SHELL


rule describe_model:
    input:
        model=lambda w: users_own([PLAN.model_file(w.model)])[0],
        after=lambda w: PLAN.downloads(w.model),
    output:
        spec=f"{CACHE}/models/{{model}}/spec.json",
    log:
        f"{LOGS}/describe_model/{{model}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "describe:describe_model",
            lambda w: dict(wiring=PLAN.wiring(w.model)),
            watch=lambda w: PLAN.own_digest(w.model),
        ),
    shell:
        SHELL


rule embed_shard:
    input:
        spec=f"{CACHE}/models/{{model}}/spec.json",
        sources=lambda w: shard_sources(w.dataset, w.shard),
    output:
        scores=f"{CACHE}/extracted/{{model}}/{{dataset}}/shards/{{shard}}/scores.npy",
        embeddings=f"{CACHE}/extracted/{{model}}/{{dataset}}/shards/{{shard}}/embeddings.npy",
    log:
        f"{LOGS}/embed_shard/{{model}}@{{dataset}}@{{shard}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job(
            "embed:embed",
            lambda w: dict(tensor=MODELS[w.model].embedding, skip=skips(w.dataset)),
            watch=lambda w: rows_of(w.dataset).digest(w.shard),
        ),
    shell:
        SHELL


rule embed:
    input:
        score_parts=lambda w: rows_of(w.dataset).files(
            f"{CACHE}/extracted/{w.model}/{w.dataset}", "scores.npy"
        ),
        embedding_parts=lambda w: rows_of(w.dataset).files(
            f"{CACHE}/extracted/{w.model}/{w.dataset}", "embeddings.npy"
        ),
    output:
        scores=f"{CACHE}/extracted/{{model}}/{{dataset}}/scores.npy",
        embeddings=f"{CACHE}/extracted/{{model}}/{{dataset}}/embeddings.npy",
    log:
        f"{LOGS}/embed/{{model}}@{{dataset}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("join:join_embeddings"),
    shell:
        SHELL


rule measure_performance:
    input:
        spec=spec_file,
        samples=samples_of(scored_datasets),
        scores=extracted("scores", scored_datasets),
    output:
        table=f"{RESULTS}/{{audit}}/performance.csv",
        warning=f"{CACHE}/audits/{{audit}}/sanity.json",
    log:
        f"{LOGS}/measure_performance/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        **job(
            "performance:measure_performance",
            lambda w: dict(
                decision=decision_of(w),
                datasets=scored_datasets(w),
                reference=audit_of(w).reference,
            ),
        ),
    shell:
        SHELL


rule try_preprocessing:
    input:
        spec=spec_file,
        samples=reference_samples,
    output:
        warning=f"{CACHE}/audits/{{audit}}/preprocessing.json",
    log:
        f"{LOGS}/try_preprocessing/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
    params:
        **job("preprocessing:try_preprocessing", lambda w: dict(decision=decision_of(w))),
    shell:
        SHELL


rule plot_performance:
    input:
        table=f"{RESULTS}/{{audit}}/performance.csv",
    output:
        figure=figure("performance"),
    log:
        f"{LOGS}/plot_performance/{{audit}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job("plot_performance:plot_performance"),
    shell:
        SHELL
