from faultline.demo.planning import truth_files


rule make_demo_data:
    output:
        table=LAYOUT.demo_table,
        images=directory(f"{LAYOUT.demo}/images"),
    log:
        f"{LOGS}/make_demo_data/demo.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job("demo.data_job:make_demo_data"),
    shell:
        SHELL


rule simulate_workers:
    input:
        spec=spec_file,
        cases=f"{WORK}/mechanisms/cases.json",
        maps=f"{WORK}/mechanisms/maps.npy",
        after=lambda w: [
            f"{RESULTS}/{w.audit}/mechanisms/plan.csv",
            *PLAN.generated_files(audit_of(w).reference),
        ],
    output:
        answers=f"{WORK}/mechanisms/simulated.json",
    log:
        f"{LOGS}/simulate_workers/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(
            "demo.jobs:simulate_workers",
            lambda w: dict(
                inquiry=inquiring(w).stage.inquiry(),
                simulated=inquiring(w).stage.simulated,
                seed=SEED,
            ),
            reads=lambda w: truth_files(PLAN, scope_of(w)),
        ),
    shell:
        SHELL
