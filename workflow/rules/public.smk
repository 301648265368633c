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
        job=job(
            "data.public.jobs:download_set",
            lambda w: dict(
                name=w.dataset,
                parts=f"{PLAN.config.download}/_public/_parts/{w.dataset}",
                mirror=PLAN.config.mirror,
            ),
            download=True,
        ),
    shell:
        SHELL
