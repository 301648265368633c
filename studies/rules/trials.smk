from studies.config import DOMAIN_SETS

with deferred_imports():
    from studies.trials import plot_trials, run_part, score_trials

TRIAL_DOMAINS = {study: STUDIES.trial_domains(study) for study in EXPERIMENTS.trials()}
STUDY_TARGETS.extend(f"{RESULTS}/{study}/aims.png" for study in TRIAL_DOMAINS)


wildcard_constraints:
    trials="|".join(TRIAL_DOMAINS),
    part=r"[a-z_]+",
    domain=r"[a-z_]+",


def domain_folders(wildcards):
    return STUDIES.folders(DOMAIN_SETS[wildcards.domain])


rule run_benchmark_trials:
    input:
        after=lambda w: downloaded_folders(domain_folders(w)),
    output:
        rows=f"{STUDY_CACHE}/{{trials}}/{{part}}/{{domain}}.json",
    log:
        f"{LOGS}/run_benchmark_trials/{{trials}}@{{part}}@{{domain}}.log",
    benchmark:
        f"{LOGS}/run_benchmark_trials/{{trials}}@{{part}}@{{domain}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(run_part, reads=lambda w: files_in_own_copies(domain_folders(w))),
        part=lambda w: w.part,
        domain=lambda w: w.domain,
        folders=domain_folders,
        seeds=lambda w: list(range(SEED, SEED + EXPERIMENTS.trials()[w.trials].seeds)),
    shell:
        SHELL


rule score_trials:
    input:
        rows=lambda w: [
            f"{STUDY_CACHE}/{w.trials}/{w.part}/{domain}.json"
            for domain in TRIAL_DOMAINS[w.trials][w.part]
        ],
    output:
        runs=f"{RESULTS}/{{trials}}/runs/{{part}}.csv",
        summary=study_table("{trials}", "tables/{part}"),
        verdicts=f"{STUDY_CACHE}/{{trials}}/{{part}}.verdicts.json",
    log:
        f"{LOGS}/score_trials/{{trials}}@{{part}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(score_trials),
        part=lambda w: w.part,
    shell:
        SHELL


rule plot_trials:
    input:
        parts=lambda w: [
            f"{STUDY_CACHE}/{w.trials}/{part}.verdicts.json" for part in TRIAL_DOMAINS[w.trials]
        ],
    output:
        figure=study_figure("{trials}", "aims"),
        verdicts=verdicts_file("{trials}"),
    log:
        f"{LOGS}/plot_trials/{{trials}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(plot_trials),
    shell:
        SHELL
