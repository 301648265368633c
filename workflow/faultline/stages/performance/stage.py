from faultline.core.config.scope import Scope
from faultline.core.stage import Figure, Handover, Stage, Table, with_interval


def _scored(scope: Scope) -> list[str]:
    return scope.scored


def _has_own_preprocessing(scope: Scope) -> bool:
    """The workflow's own models are fitted on their preprocessing, so only others' is tried."""
    return bool(scope.kind and not scope.model.train and scope.reference.columns.label)


_MEASURES = with_interval("accuracy", "balanced_accuracy", "auc")

STAGE = Stage(
    name="performance",
    topic="Accuracy",
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[
        Table(
            "performance",
            f"dataset:text subgroup:text n unlabelled {_MEASURES}",
            when=_scored,
            shareable=True,
        ),
        Table(
            "gaps",
            f"dataset:text subgroup:text n accuracy others_accuracy {with_interval('gap')} p_value",
        ),
        Figure("performance", when=_scored, shareable=True),
        Handover("sanity.json", when=_scored),
        Handover("preprocessing.json", when=_has_own_preprocessing),
    ],
    findings="findings:findings",
    section="section:section",
)
