# What the sharded rules share.


def rows_of(dataset):
    return Shards(PLAN, "rows", dataset)


def shard_sources(dataset, shard):
    """A shard's digest says when its rows have changed, so the list's date must not."""
    return (str if PLAN.is_generated(dataset) else ancient)(rows_of(dataset).sources_file(shard))


def skips(dataset):
    return DATASETS[dataset].unreadable == "skip"


def shard_files(stage, folder, file):
    """Of an audit's stage. `folder` may hold wildcards."""
    return lambda w: Shards(PLAN, stage, w.audit).files(
        f"{CACHE}/audits/{w.audit}/{folder.format(**w)}", file
    )


def span_of(stage, wildcards):
    return Shards(PLAN, stage, wildcards.audit).span(wildcards.shard)
