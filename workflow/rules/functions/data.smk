# What the rules of ../data.smk work out from their wildcards.


def dataset_tables(wildcards):
    """The user's files that describe a dataset's samples."""
    if PLAN.is_generated(wildcards.dataset):
        return correction_files(wildcards)
    return PLAN.table_files(wildcards.dataset)


def correction_files(wildcards):
    return PLAN.correction_files(wildcards.dataset)


def from_planned(get):
    """Of the samples as the plan read them. None where a rule writes them, for the job to read."""

    def of_dataset(wildcards):
        samples = PLAN.samples_with_digests(wildcards.dataset)
        return get(samples) if samples else None

    return of_dataset
