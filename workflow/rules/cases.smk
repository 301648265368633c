rule write_case:
    input:
        after=lambda w: list(filter(PLAN.is_written, PLAN.folders(w.case).values())),
    output:
        folder=directory(f"{LAYOUT.cases}/{{case}}"),
    log:
        f"{LOGS}/write_case/{{case}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        **job(
            "cases:write_case",
            lambda w: dict(
                writer=PLAN.cases[w.case].writer,
                settings=PLAN.cases[w.case].settings,
                folders=PLAN.folders(w.case),
            ),
            watch=lambda w: PLAN.case_digest(w.case),
        ),
    shell:
        SHELL
