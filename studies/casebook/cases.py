"""The cases, and what a finding must say to count. Each has its config in config/casebook/."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from faultline.auditing.findings import Finding

N_LEADING = 3  # the findings of an audit that can count


@dataclass(frozen=True)
class Claim:
    """A high or medium finding of this audit and kind, whose words match the pattern."""

    audit: str
    kind: str
    pattern: str

    def is_made_by(self, findings: Sequence[Finding]) -> bool:
        return any(
            finding.severity != "low"
            and finding.kind == self.kind
            and re.search(self.pattern, f"{finding.title}. {finding.summary}")
            for finding in findings[:N_LEADING]
        )


# A case is found if all its claims are made.
CASES = {
    "scanners": [
        Claim("scanners_unlabelled", "score_shift", "flags more samples"),
        Claim("scanners", "shift", "specificity .* lower by"),
    ],
    "hospitals": [Claim("hospitals", "shift", "On val, sensitivity .* lower by")],
    "recidivism": [Claim("recidivism", "disparity", "African-American gets more false alarms")],
    "covid": [Claim("covid", "confounded", "the site gives the label away")],
    "xray-sex": [Claim("xray_sex", "shift", "^hannover is shifted.* lower by")],
    "group-quarters": [Claim("group_quarters", "weak_slice", "RELP is “1[67]”.* from row (19|20)")],
    "webcams": [Claim("webcams", "shift", "^(webcam|dslr|caltech) is shifted.* lower by")],
    "fishermen": [Claim("fishermen", "shortcut", "“(person|hand)”.* “tench”")],
    "watermarks": [Claim("watermarks", "behaviour", "Chinese writing.* towards “carton”")],
    "countries": [Claim("countries", "behaviour", "another country's name")],
    "edited-reviews": [Claim("edited_reviews", "behaviour", "misses an edit that turns the label")],
    "wrong-labels": [Claim("wrong_labels", "wrong_labels", "look wrong")],
}
