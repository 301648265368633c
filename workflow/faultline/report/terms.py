"""The terms that the report explains wherever they appear."""

TERMS = {
    "accuracy": "The share of labelled samples that the model gets right.",
    "association": (
        "How closely a feature goes with a predicted class: a correlation, from 0 for not at all "
        "to 1."
    ),
    "AUC": (
        "The chance that a sample of a class scores higher than another sample. 0.5 is guessing, "
        "and 1 is perfect."
    ),
    "average precision": (
        "The precision, averaged over all thresholds that find one more sample of the class."
    ),
    "balanced accuracy": (
        "The mean of the classes' recalls, so that a rare class counts as much as a common one."
    ),
    "Brier score": "The squared error of the probabilities, here from 0 for perfect to 1.",
    "calibration error": (
        "How far the model's stated probability lies from the share that it gets right, on average."
    ),
    "candidate": "New data that is set against the reference.",
    "confidence": (
        "For a prediction, the model's probability of it. For a concept, the share of the images "
        "with it that get the class."
    ),
    "coverage": (
        "For a concept, the share of a class's images that show it. For a network, the share of "
        "its neurons' states that the samples reach."
    ),
    "effect size": (
        "How far two datasets lie apart, in standard deviations. Under 0.1 is small, and from 0.3 "
        "it is large."
    ),
    "embedding": "The numbers that stand for a sample inside the model, or its features.",
    "floor": "A cautious lower bound on accuracy, worked out with no labels of the new data.",
    "flip rate": "The share of predictions that a change turns, beyond those that a sham turns.",
    "interval": (
        "The range that holds the true value 95 times in 100. It narrows with more samples."
    ),
    "leakage": (
        "Samples or ids, such as patients, that two datasets share. It makes a test look better "
        "than it is."
    ),
    "lift": "How many times as often a concept and a class go together as they would by chance.",
    "likelihood ratio": "How many times as often a result occurs among positives as among "
    "negatives.",
    "mechanism": "A concept, or several together, that the model's prediction rests on.",
    "net benefit": (
        "The share that is rightly flagged, less the false alarms at the cost that the threshold "
        "implies."
    ),
    "NPV": (
        "Negative predictive value: how often the model is right when it does not name the class."
    ),
    "perturbation": "An everyday change to the input, such as noise, blur or a typing error.",
    "PPV": "Positive predictive value, or precision: how often a flagged sample is positive.",
    "precision": "How often the model is right when it names a class.",
    "prevalence": (
        "The share of the samples that are positive. For a concept, the share of the annotated "
        "images that show it."
    ),
    "recall": "The share of a class's samples that the model finds.",
    "reference": "The dataset that stands for the data that the model was developed on.",
    "saliency": "A map of the places in an image that the model's answer depends on most.",
    "sensitivity": "The share of the positive cases that the model finds.",
    "severity": "The strength of a perturbation, from 1 for the mildest to 5.",
    "sham": (
        "A change of the same size that leaves the feature as it was. It shows what mere "
        "damage does."
    ),
    "shift": "A difference between new data and the reference. It need not be harmful.",
    "shortcut": "A feature that goes with a class in the data, and is no real reason for it.",
    "slice": "A group of similar samples on which the model does clearly worse.",
    "specificity": "The share of the negative cases that the model rightly clears.",
    "support": "The share of the annotated images that both show a concept and get the class.",
    "temperature": (
        "The number to divide the model's raw scores by, so that its probabilities come true. "
        "Above 1, it was too sure."
    ),
    "threshold": "The probability above which the model names the positive class.",
    "triplet": "Three real images. Their blends show what the model does between samples.",
    "typicality": (
        "How strongly a concept goes with a predicted class: a correlation, from 0 for not at all "
        "to 1 for always and only."
    ),
}
