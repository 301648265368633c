rule download_set:
    output:
        folder=directory(f"{PLAN.config.download}/_public/{{dataset}}"),
    log:
        f"{LOGS}/download_set/{{dataset}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "public:download_set",
            lambda w: dict(
                name=w.dataset,
                parts=f"{PLAN.config.download}/_public/_parts/{w.dataset}",
                mirror=PLAN.config.mirror,
            ),
        ),
    shell:
        SHELL
