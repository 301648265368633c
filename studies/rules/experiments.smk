wildcard_constraints:
    case=NAME,


def experiment_files(name, stem, *suffixes):
    first, *others = (f"{RESULTS}/{name}/{stem}.{suffix}" for suffix in suffixes)
    return [report(first, category=name, labels={"file": f"{stem}.{suffixes[0]}"}), *others]


rule write_case:
    input:
        after=lambda w: list(filter(PLAN.is_written, PLAN.folders(w.case).values())),
    output:
        folder=directory(f"{LAYOUT.cases}/{{case}}"),
    log:
        f"{LOGS}/write_case/{{case}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(
            "studies.jobs.cases:write_case",
            lambda w: dict(
                writer=PLAN.cases[w.case].writer,
                settings=PLAN.cases[w.case].settings,
                folders=PLAN.folders(w.case),
            ),
            reads=lambda w: PLAN.own_data(PLAN.folders(w.case)),
        ),
    shell:
        SHELL
