from faultline.core.stage import Stage, Table, with_interval

_COLUMNS = (
    f"candidate:text {with_interval('estimate')} mean_confidence accuracy effect_size trusted "
    "floor method:text thresholded_confidence"
)

STAGE = Stage(
    name="estimate",
    topic="Accuracy without labels",
    question="new",
    first=True,
    needs=lambda scope: "" if scope.audit.reference else "a model and its samples",
    outputs=[Table("estimates", _COLUMNS, shareable=True)],
    section="section:section",
)
