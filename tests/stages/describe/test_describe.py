"""What the vision-language model names, in slices and as a worker."""

import numpy as np
import pandas as pd
import pytest

import faultline
from builders import SHARED, needs_shared, results_of
from faultline import FaultlineError
from faultline.data.images import read_image
from faultline.models import hub
from faultline.models.vision_language import ImageEncoder, embed_phrases
from faultline.runner.config.loading import parse_config
from faultline.stages.describe.contrast import contrast_terms
from faultline.stages.describe.jobs import are_medical
from faultline.stages.describe.naming import Namer
from faultline.stages.describe.stage import Describe
from faultline.stages.describe.vocabulary import MEDICAL_IMAGES, all_terms
from faultline.stages.mechanisms.answers import Answer, Mention, Task
from faultline.stages.mechanisms.config import StudySettings
from faultline.stages.mechanisms.images import ImageSet, StudyImage
from faultline.stages.mechanisms.model_worker import model_answers
from faultline.stages.mechanisms.study import Study
from faultline.stages.slices.findings import load_slices
from following import follow_findings

TERMS = ["grass", "fish", "hand", "fin", "tench"]


def test_a_region_is_the_object_a_thing_or_in_doubt():
    namer = Namer(TERMS, ["tench"])
    assert namer.object_terms("tench", np.tile([0, 3, 1, 9, 5], (5, 1))) == ["tench", "fish"]
    assert namer.object_terms("tench", np.eye(5)[[0, 1, 2]]) == ["tench"]
    logits = np.zeros((40, 5))
    logits[:3] = [[6, 0, 0, 0, 0], [0, 6, 0, 5, 0], [0, 5, 5.5, 0, 0]]
    namings = namer.name_regions(logits, ["tench", "fish"])
    named = [(each.region, each.term, each.on_object) for each in namings if each.region < 3]
    assert named == [(0, "grass", False), (1, "tench", True), (1, "fin", True)]


def images_with(rng, shares, count=40):
    return [{term for term, share in shares.items() if rng.random() < share} for _ in range(count)]


def test_a_slices_terms_are_confirmed_and_chance_ones_seldom():
    usual = dict.fromkeys(map(str, range(150)), 0.4)
    n_found = n_false = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        rest = images_with(rng, usual | {"snow": 0.1})
        found = contrast_terms(images_with(rng, usual | {"snow": 0.85}), rest)
        n_found += "snow" in [contrast.concept for contrast in found]
        n_false += any(contrast_terms(images_with(rng, usual), rest))
    assert n_found >= 95 and n_false <= 5


def test_the_words_describe_a_cluster_and_leave_conditions_as_they_are():
    descriptions = ["one kind of similar “dog” samples", "“dog” samples where site is “a”"]
    slices = {"slice": [1, 2], "class": "dog", "description": descriptions}
    words = {"slice": [1, 2], "concept": "snow", "in_slice": 0.9, "elsewhere": 0.1}
    named = load_slices(results_of(slices__slices=slices, describe__slices=words))
    assert list(named["description"]) == ["“dog” images that show snow", descriptions[1]]
    assert named["shows"][1] == "A vision-language model sees snow in 90% of them against 10%."


def test_the_default_budget_holds_the_terms_and_the_images():
    settings = Describe(terms=["lanyard"])
    assert len(all_terms(settings.terms)) + len(MEDICAL_IMAGES) + 10 + settings.n_images == 1000


def study_of(people=(), **settings):
    """Every tench has a hand and a fin under its saliency, and image 0 has no name there."""
    images = [
        StudyImage(f"k{i}", f"{i}.png", "", ["tench", "shark"][i % 2], row=i, position=i)
        for i in range(60)
    ]
    rows = []
    for image in images[1:]:
        named = [(image.predicted_class, 0, True), ("sky", 0.5, False)]
        named += [("hand", 0, False), ("fin", 0, True)] * (image.predicted_class == "tench")
        rows += [(image.row, 0, top, 0.25, term, 0.9, own) for term, top, own in named]
    columns = ["row", "left", "top", "size", "concept", "confidence", "on_object"]
    maps = np.zeros((60, 8, 8))
    maps[:, :2] = 1
    image_set = ImageSet(images, ["shark", "tench"])
    answers = list(model_answers(pd.DataFrame(rows, columns=columns), image_set, maps))
    return Study(image_set, [*answers, *people], StudySettings(**settings))


def verdicts(study):
    return {(row.class_name, row.mechanism[0].element): row.verdict for row in study.comparison}


def test_the_model_worker_decides_with_no_people_and_names_only_what_is_salient():
    study = study_of()
    assert verdicts(study) == {
        ("tench", "hand"): "unexpected",
        ("tench", "tench"): "matched",
        ("shark", "shark"): "matched",
    }
    assert study.n_model_labelled == 59 and not study.wanted


def test_people_get_only_the_image_in_doubt_and_their_word_outweighs_the_models():
    wanted = study_of(budget=30).wanted
    assert [task.item for task in wanted if task.operation == "annotate"] == [("k0",)]
    person = Answer(Task("annotate", ("k2",)), "worker", (Mention(element="net"),))
    study = study_of([person])
    row = [image.key for image in study.matrix.images].index("k2")
    shown = [
        str(concept) for concept, rows in study.matrix.indices_by_concept.items() if row in rows
    ]
    assert shown == ["net"] and study.n_model_labelled == 58


def test_an_expected_term_outside_the_vocabulary_is_not_called_missing():
    found = verdicts(study_of(expected={"tench": ["fin", "barbel"]}))
    assert (found["tench", "fin"], found["tench", "barbel"]) == ("matched", "undecided")


def fish_config(**audit):
    classes = {"file": str(SHARED / "data/photos/imagenet_classes.csv"), "column": "class_name"}
    fish = {"table": str(SHARED / "data/fish/metadata.csv"), "columns": {"label": "label"}}
    return {
        "models": {"m": {"pretrained": hub.RESNET_REPOSITORY, "classes": classes}},
        "datasets": {"fish": fish | {"where": {"label": ["tench", "great_white_shark"]}}},
        "audits": {"a": {"model": "m", "reference": "fish", **audit}},
    }


def test_a_folder_without_the_models_files_is_refused(here):
    with pytest.raises(FaultlineError, match="describe.model: . has no model.safetensors"):
        parse_config(fish_config(describe={"model": "."}))


@needs_shared
def test_x_rays_are_told_from_photos():
    weights = hub.fetch(f"{hub.SIGLIP_REPOSITORY}/model.safetensors")
    tokenizer = hub.fetch(f"{hub.SIGLIP_REPOSITORY}/tokenizer.json")
    phrases = ["a photo of person", "a photo of fish", *MEDICAL_IMAGES[:2]]
    everyday, medical = np.split(embed_phrases(weights, tokenizer, phrases, 1), 2)
    encode = ImageEncoder(weights)
    for folder, expected in (("cxr_nih", True), ("fish", False)):
        paths = sorted((SHARED / "data" / folder / "images").iterdir())[:2]
        images = [encode(read_image(path, (224, 224), grey=False)) for path in paths]
        assert are_medical(images, everyday, medical) == expected


@needs_shared
def test_a_run_on_real_photos_names_water_and_grass_with_nobody_asked(here):
    settings = {"images": 75, "proposals": 0, "classes": ["tench", "great_white_shark"]}
    audit = faultline.audit(fish_config(describe={}, mechanisms=settings, slices={}))
    folder = audit.report.parent
    concepts = pd.read_csv(folder / "describe/concepts.csv").query("q_value < 0.05")
    by_class = concepts.groupby("class")["concept"].agg(set)
    assert "water" in by_class["great_white_shark"] and "grass" in by_class["tench"]
    status = pd.read_csv(folder / "mechanisms/status.csv").iloc[0]
    assert status["annotated"] == status["model_labelled"] >= 35 and status["spent"] == 0
    assert "model-labelled" in audit.report.read_text("utf-8")
    assert not list(here.glob("annotations/*"))
    assert follow_findings(audit)
