with deferred_imports():
    from faultline.data.public.jobs import download_set


rule download_set:
    output:
        folder=directory(f"{PLAN.config.download}/_public/{{dataset}}"),
    log:
        f"{LOGS}/download_set/{{dataset}}.log",
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(download_set, is_download=True),
        name=lambda w: w.dataset,
        parts=lambda w: f"{PLAN.config.download}/_public/_parts/{w.dataset}",
        mirror=lambda w: PLAN.config.mirror,
    shell:
        SHELL
