with deferred_imports():
    from studies.cases import write_case
    from studies.casebook.distilbert import write_distilbert

# Where the studies' jobs leave what they hand on.
STUDY_CACHE = f"{CACHE}/experiments"
# Each study's rules add the files that a whole run must make.
STUDY_TARGETS = []


wildcard_constraints:
    case=NAME,


def study_files(study, name, *suffixes):
    """As outputs. `snakemake --report` shows the first."""
    first, *others = (f"{RESULTS}/{study}/{name}.{suffix}" for suffix in suffixes)
    return [report(first, category=study, labels={"file": f"{name}.{suffixes[0]}"}), *others]


def study_table(study, name):
    return study_files(study, name, "csv", "tex")


def study_figure(study, name):
    return study_files(study, name, "png", "pdf")


def verdicts_file(study):
    return f"{STUDY_CACHE}/{study}/verdicts.txt"


def downloaded_folders(folders):
    return [folder for folder in folders.values() if PLAN.is_generated_folder(folder)]


def files_in_own_copies(folders):
    """The files of the sets that the user has brought, which no rule downloads."""
    copies = [Path(folder) for folder in folders.values() if not PLAN.is_generated_folder(folder)]
    return [file for folder in copies for file in sorted(folder.rglob("*")) if file.is_file()]


def case_folders(wildcards):
    return STUDIES.folders(STUDIES.cases[wildcards.case].public_sets)


rule write_case:
    input:
        after=lambda w: downloaded_folders(case_folders(w)),
    output:
        folder=directory(f"{LAYOUT.cases}/{{case}}"),
    log:
        f"{LOGS}/write_case/{{case}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
    params:
        job=job(write_case, reads=lambda w: files_in_own_copies(case_folders(w))),
        writer=lambda w: STUDIES.cases[w.case].writer,
        settings=lambda w: STUDIES.cases[w.case].settings,
        folders=case_folders,
    shell:
        SHELL


rule write_distilbert:
    input:
        weights=f"{LAYOUT.downloads}/distilbert/distilbert-base-uncased-finetuned-sst-2-english/model.safetensors",
    output:
        model=f"{LAYOUT.case_models}/distilbert-sst-2.onnx",
    log:
        f"{LOGS}/write_distilbert.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
    params:
        job=job(write_distilbert),
    shell:
        SHELL
