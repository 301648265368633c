# These files are judged by their content, so that their dates can be ignored.
users_own = lambda paths: [
    path if path.startswith(f"{RESULTS}/_models/") else ancient(path) for path in paths
]
extracted_parts = lambda file: lambda w: Shards(PLAN, w.dataset).files(
    f"{CACHE}/extracted/{w.model}/{w.dataset}", file
)


rule download_file:
    output:
        file=f"{LAYOUT.downloads}/{{hub_file}}",
    log:
        f"{LOGS}/download_file/{{hub_file}}.log",
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "models.jobs.download:download_file",
            lambda w: dict(name=w.hub_file),
            download=True,
        ),
    shell:
        SHELL


rule build_resnet:
    output:
        model=PLAN.resnet_file("{model}"),
    log:
        f"{LOGS}/build_resnet/{{model}}.log",
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "models.jobs.download:build_resnet",
            lambda w: dict(source=PLAN.resnet_source(w.model)),
            reads=lambda w: [PLAN.weights_file(w.model)],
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
    benchmark:
        f"{LOGS}/train_model/{{model}}.tsv"
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if MODELS[w.model].train.backbone else 1
    resources:
        mem_mb=4000,
        gpu=gpus,
    params:
        job=job(
            "models.jobs.train:train_model",
            lambda w: dict(
                recipe=MODELS[w.model].train,
                wiring=PLAN.wiring(w.model),
                classes=PLAN.classes(w.model),
                seed=None if MODELS[w.model].train.backbone else SEED,
            ),
            reads=lambda w: PLAN.own_files(w.model),
        ),
    shell:
        SHELL


rule describe_model:
    input:
        model=lambda w: users_own([PLAN.model_file(w.model)])[0],
        rows=lambda w: [PLAN.sources_file(name) for name in PLAN.typical_rows(w.model)],
        after=lambda w: PLAN.downloads(w.model),
    output:
        spec=f"{CACHE}/models/{{model}}/spec.json",
    log:
        f"{LOGS}/describe_model/{{model}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            "models.jobs.describe:describe_model",
            lambda w: dict(wiring=PLAN.wiring(w.model)),
            reads=lambda w: PLAN.own_files(w.model),
        ),
    shell:
        SHELL


rule embed_shard:
    input:
        spec=f"{CACHE}/models/{{model}}/spec.json",
        sources=lambda w: Shards(PLAN, w.dataset).sources_file(),
    output:
        scores=f"{CACHE}/extracted/{{model}}/{{dataset}}/shards/{{shard}}/scores.npy",
        embeddings=f"{CACHE}/extracted/{{model}}/{{dataset}}/shards/{{shard}}/embeddings.npy",
    log:
        f"{LOGS}/embed_shard/{{model}}@{{dataset}}@{{shard}}.log",
    benchmark:
        f"{LOGS}/embed_shard/{{model}}@{{dataset}}@{{shard}}.tsv"
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            "models.jobs.embed:embed",
            lambda w: dict(tensor=MODELS[w.model].embedding, skip=skips(w.dataset)),
            given=lambda w: Shards(PLAN, w.dataset).rows(w.shard),
            watch=lambda w: Shards(PLAN, w.dataset).content(w.shard),
            calls=lambda w: Shards(PLAN, w.dataset).count(w.shard),
        ),
    shell:
        SHELL


rule embed:
    input:
        score_parts=extracted_parts("scores.npy"),
        embedding_parts=extracted_parts("embeddings.npy"),
    output:
        scores=f"{CACHE}/extracted/{{model}}/{{dataset}}/scores.npy",
        embeddings=f"{CACHE}/extracted/{{model}}/{{dataset}}/embeddings.npy",
    log:
        f"{LOGS}/embed/{{model}}@{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("models.jobs.join:join_embeddings"),
    shell:
        SHELL


rule choose_threshold:
    input:
        after=lambda w: PLAN.tuning(w.model).paths(),
    output:
        cuts=PLAN.threshold_file("{model}"),
    log:
        f"{LOGS}/choose_threshold/{{model}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "models.jobs.threshold:choose_threshold",
            lambda w: dict(
                evaluated=PLAN.tuning(w.model), model=w.model, choice=MODELS[w.model].choice
            ),
        ),
    shell:
        SHELL
