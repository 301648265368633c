with deferred_imports():
    from faultline.models.jobs import describe_model
    from faultline.models.jobs import build_resnet, download_file
    from faultline.models.jobs import embed
    from faultline.models.jobs import join_embeddings
    from faultline.models.jobs import choose_threshold
    from faultline.models.jobs import train_model


include: "functions/models.smk"


rule download_file:
    output:
        file=f"{LAYOUT.downloads}/{{hub_file}}",
    log:
        f"{LOGS}/download_file/{{hub_file}}.log",
    priority: FIRST
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(download_file, is_download=True),
        name=lambda w: w.hub_file,
    shell:
        SHELL


rule build_resnet:
    input:
        user_files=user_files(weights_files),
    output:
        model=PLAN.resnet_file("{model}"),
    log:
        f"{LOGS}/build_resnet/{{model}}.log",
    priority: FIRST
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(build_resnet, reads=weights_files),
        source=lambda w: PLAN.resnet_source(w.model),
    shell:
        SHELL


rule train_model:
    input:
        samples=lambda w: PLAN.samples_file(MODELS[w.model].train.dataset),
        backbone=lambda w: [model_input(path) for path in PLAN.backbone_files(w.model)],
        after=lambda w: PLAN.downloads(w.model),
        user_files=user_files(model_files),
    output:
        model=LAYOUT.built_model("{model}"),
    log:
        f"{LOGS}/train_model/{{model}}.log",
    benchmark:
        f"{LOGS}/train_model/{{model}}.tsv"
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: lambda w: MODEL_THREADS if MODELS[w.model].train.backbone else 1
    resources:
        mem_mb=4000,
        gpu=gpus,
    params:
        job=job(train_model, reads=model_files),
        recipe=lambda w: MODELS[w.model].train,
        wiring=lambda w: PLAN.wiring(w.model),
        classes=lambda w: PLAN.classes(w.model),
        seed=lambda w: None if MODELS[w.model].train.backbone else SEED,
    shell:
        SHELL


rule describe_model:
    input:
        model=lambda w: model_input(PLAN.model_file(w.model)),
        rows=lambda w: [PLAN.sources_file(name) for name in PLAN.trial_datasets(w.model)],
        after=lambda w: PLAN.downloads(w.model),
        user_files=user_files(model_files),
    output:
        spec=f"{CACHE}/models/{{model}}/spec.json",
    log:
        f"{LOGS}/describe_model/{{model}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(describe_model, reads=model_files),
        wiring=lambda w: PLAN.wiring(w.model),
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
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: MODEL_THREADS
    resources:
        mem_mb=2000,
        gpu=gpus,
    params:
        job=job(
            embed,
            unwatched=lambda w: Shards(PLAN, w.dataset).rows(w.shard),
            watch=lambda w: Shards(PLAN, w.dataset).content(w.shard),
            model_calls=lambda w: Shards(PLAN, w.dataset).count(w.shard),
        ),
        tensor=lambda w: MODELS[w.model].embedding,
        skip=lambda w: skips(w.dataset),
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
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(join_embeddings),
    shell:
        SHELL


rule choose_threshold:
    input:
        after=lambda w: PLAN.tuning_predictions(w.model).paths(),
    output:
        cuts=PLAN.threshold_file("{model}"),
    log:
        f"{LOGS}/choose_threshold/{{model}}.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(choose_threshold),
        prediction_files=lambda w: PLAN.tuning_predictions(w.model),
        model=lambda w: w.model,
        choice=lambda w: MODELS[w.model].choice,
    shell:
        SHELL
