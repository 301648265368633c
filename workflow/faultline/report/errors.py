"""The section that says which errors are commonest."""

from itertools import pairwise

import numpy as np

from faultline.auditing.blocks import Section, counted
from faultline.auditing.population import Population


def errors_section(population: Population) -> Section | None:
    verdicts, count = [], len(population.classes)
    for name, (start, end) in zip(population.datasets, pairwise(population.starts()), strict=True):
        truth, predicted = population.truth[start:end], population.predicted[start:end]
        if labelled := int(np.sum(truth >= 0)):
            wrong = (truth >= 0) & (truth != predicted)
            verdicts.append(
                f"On {name}, the model is wrong on {wrong.sum():,} of "
                f"{counted(labelled, 'labelled sample')}."
            )
            pairs, times = np.unique((truth * count + predicted)[wrong], return_counts=True)
            if len(pairs) and times.max() > 1:
                true, said = (
                    population.classes[code] for code in divmod(pairs[times.argmax()], count)
                )
                verdicts[-1] += (
                    f" Most often it takes “{true}” for “{said}”, {times.max():,} times."
                )
    return Section("Errors", verdicts, [], key="errors") if verdicts else None
