# What the rules of ../shortcuts.smk work out from their wildcards.


def predictions_for_shortcuts(wildcards):
    return PLAN.prediction_files(wildcards.audit, [audit_of(wildcards).reference])


def expected_features(wildcards):
    """By class. The concepts that `mechanisms` expects count too, with those of its notes."""
    audit = audit_of(wildcards)
    sources = [audit.shortcuts.expected]
    if audit.mechanisms:
        sources.append(audit.mechanisms.expected)
        if audit.mechanisms.knowledge:
            classes = decision_of(wildcards).classes
            sources.append(read_expected(Path(audit.mechanisms.knowledge), classes))
    expected = {}
    for source in sources:
        for name, concepts in source.items():
            expected.setdefault(name, []).extend(concepts)
    return expected
