from faultline.demo.truth import truth_files

with deferred_imports():
    from faultline.demo.jobs import make_demo_data, simulate_workers


include: "functions/demo.smk"


rule make_demo_data:
    output:
        table=LAYOUT.demo_table,
        images=directory(f"{LAYOUT.demo}/images"),
    log:
        f"{LOGS}/make_demo_data/demo.log",
    priority: FIRST
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(make_demo_data),
    shell:
        SHELL


rule simulate_workers:
    input:
        spec=spec_file,
        image_set=f"{WORK}/mechanisms/image_set.json",
        maps=f"{WORK}/mechanisms/maps.npy",
        after=lambda w: [
            f"{RESULTS}/{w.audit}/mechanisms/plan.csv",
            *PLAN.generated_files(audit_of(w).reference),
        ],
        user_files=user_files(simulation_truth_files),
    output:
        answers=f"{WORK}/mechanisms/simulated.json",
    log:
        f"{LOGS}/simulate_workers/{{audit}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(simulate_workers, reads=simulation_truth_files),
        settings=mechanisms_study_settings,
        simulated=lambda w: mechanisms_plan(w).settings.simulated,
        seed=SEED,
    shell:
        SHELL
