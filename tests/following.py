"""Follows findings to their samples: through a report's links, and into test sets."""

import copy
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, opened
from builders import call, write_config
from faultline.cli.main import main
from faultline.data.subgroups import splits

# What no sentence of a report may hold, whatever its counts and names are.
GARBLED = re.compile(
    r"\b(nan|None|undefined|NaN)\b(?! were)"
    r"|(?<![\d.,–-])\b1 (sample|row|id|label|case|error|image)s\b"
    r"|\b([a-z]+) \3\b|[a-z”)]\.\.|“”|\( *\)| [,.] |: [.,]"
)


def only(rows):
    assert len(rows) == 1, rows
    return rows.iloc[0]


def wrong(n, share_right):
    return round(n * (1 - share_right))


def errors_by_classes(audit, link, folder=""):
    """From classes.csv, which has no row for a combination of two subgroups."""
    subgroup = link.get("subgroup", "all")
    assert not list(splits(subgroup))
    where = "dataset == @link['dataset'] and subgroup == @subgroup"
    classes = audit.table(f"{folder}classes").query(where).set_index("class")
    if "truth" in link:
        return classes["n"][link["truth"]] - classes["found"][link["truth"]]
    if "predicted" in link:
        return classes["predicted"][link["predicted"]] - classes["found"][link["predicted"]]
    whole = only(audit.table(f"{folder}performance").query(where))
    return wrong(whole["n"], whole["accuracy"])


def count_in_table(audit, finding):
    """How many samples the finding's first link should lead to, by the table that it names."""
    file = finding.evidence[0].file.removesuffix(".csv")
    link = finding.evidence[0].parameters
    rows = audit.table(file)
    for key, columns in {"dataset": ("dataset", "candidate"), "subgroup": ("subgroup",)}.items():
        column = next((name for name in columns if name in rows), None)
        is_other_side = file in ("disparities", "monitor/weak_errors")
        if column and not is_other_side and (key == "subgroup" or key in link):
            rows = rows[rows[column] == link.get(key, "all")]
    if link.get("counting") == "ids":
        return errors_by_classes(audit, link, "per_id/")
    if link.get("of") == "labelling":
        rows = audit.table("labelled_samples").query("dataset == @link['dataset']")
        is_linked = rows["label"] == link["truth"] if "truth" in link else True
        return ((rows["label"] != rows["predicted"]) & is_linked).sum()
    match file:
        case "weak_classes":
            row = only(rows[rows["class"] == link["truth"]])
            return row["n"] - row["found"]
        case "class_gaps" if "truth" in link:
            row = only(rows[rows["class"] == link["truth"]])
            return wrong(row["n"], row["value"])
        case "intersections":
            row = only(rows[rows["class"] == link["truth"]])
            return round(row["n"] * row["rate"])
        case "disparities":
            row = rows.query("dataset == @link['dataset'] and subgroup == @link['subgroup']").iloc[
                0
            ]
            return round(row["n"] * (1 - row["base_rate"]) * row["fpr"])
        case "predictions" | "class_gaps" | "gaps" | "requirements" | "training_mix":
            return errors_by_classes(audit, link)
        case "comparison_samples":
            broken = rows[rows["change"] == "broken"].merge(audit.table("predictions"))
            if "subgroup" in link:
                attribute, _, value = link["subgroup"].partition("=")
                broken = broken[broken[f"subgroup_{attribute}"] == value]
            return (broken["label"] == link["truth"]).sum() if "truth" in link else len(broken)
        case "calibration" | "calibration_error":
            return rows["n"].sum()
        case "confounders" | "feature_reliance":
            return audit.table("flow").set_index("dataset")["analysed"][link["dataset"]]
        case "leakage":
            return rows[rows["other"] == link["other"]]["row"].nunique()
        case "slices/members":
            return audit.table("slices/slices").set_index("slice")["n"][int(link["slice"])]
        case "wrong_labels":
            return len(rows)
        case "outliers":
            return rows["outlier"].sum() or min(len(rows), 200)
        case "score_shifts":
            size = audit.table("flow").set_index("dataset")["predicted"][link["dataset"]]
            return round(only(rows)["candidate_share"] * size)
        case "shift_samples":
            return len(rows)
        case "monitor/windows":
            starts = list(rows["start"])
            end = starts.index(link["before"]) if "before" in link else None
            return rows["n"].iloc[starts.index(link["since"]) : end].sum()
        case "monitor/weak_errors":
            row = only(audit.table("monitor/weak_groups").query("onset == @link['onset']"))
            return wrong(row["n"], row["recall"])
        case "shortcuts/features":
            rows = rows[rows["feature"] == link["feature"]].fillna(0)
            flips = (
                rows["removed_n"] * rows["removed_flips"] + rows["added_n"] * rows["added_flips"]
            )
            return round(flips.sum())
        case "probes/cases":
            row = only(audit.table("probes/results").query("probe == @link['probe']"))
            return round(row["n"] * row["failure_rate"])
        case "robustness/failures":
            is_linked = rows["perturbation"] == link["perturbation"]
            return (is_linked & (rows["severity"] == int(link["severity"]))).sum()
        case "mechanisms/implicit_errors" | "mechanisms/comparison":
            rows = audit.table("mechanisms/comparison").query("`class` == @link['predicted']")
            return only(rows[rows["mechanism"] == finding.subject])["both"]
        case "mechanisms/outside":
            return (rows["predicted_class"] == link["predicted"]).sum()
        case "describe/concepts":
            return only(
                rows[(rows["class"] == link["described"]) & (rows["concept"] == link["thing"])]
            )["both"]
        case "regions/maps":
            return rows["triplet"].nunique()
        case "test_cases":
            return (~rows.query("test_set == @finding.subject")["passed"]).sum()
    raise AssertionError(f"nothing counts the samples of {file}")


def count_on_page(page, link):
    view = page.locator("#view")
    text = view.inner_text()
    patterns = {
        "leakage": r"has ([\d,]+) samples? with a match",
        "labels": r"([\d,]+) suspects?,",
        "probes": r"([\d,]+) of [\d,]+ cases? failed",
        "calibration": r"Right\s+all\s+([\d,]+)",
    }
    if link["view"] == "strata":
        sizes = view.locator("tbody td:nth-child(2)").all_inner_texts()
        return sum(int(size.replace(",", "")) for size in sizes)
    if link["view"] == "regions":
        assert view.locator(".corners img").count() == 3 * text.count(" wins ")
        return view.locator("canvas.region").count()
    if link["view"] == "stages":
        return page.locator(f"#section-{link['to']} + .block tbody tr").count()
    pattern = patterns.get(link["view"], r"Showing [\d,]+ of ([\d,]+) samples?\.|No samples\.")
    if link.get("counting") == "ids":
        pattern = r": ([\d,]+) ids?\."
    return int((re.search(pattern, text)[1] or "0").replace(",", ""))


def follow_findings(audit):
    """Asserts that the counts agree, and that nothing is garbled. Returns the kinds followed."""
    if not CHROMIUM:
        pytest.skip("install Chromium, or set CHROMIUM")
    with opened(audit.report) as page:
        page.evaluate("location.hash = 'view=full'")
        expect(page.locator("#fix")).to_be_visible()
        for sentence in page.locator("main :is(p, li, summary, .title)").all_inner_texts():
            assert not GARBLED.search(sentence), sentence
        for number, finding in enumerate(audit.findings, start=1):
            page.evaluate("number => location.hash = `view=summary&finding=${number}`", number)
            page.locator(f"#finding-{number} > .controls a").first.click()
            expect(page.locator("#summary")).to_be_hidden()
            link = finding.evidence[0].parameters
            assert count_on_page(page, link) == count_in_table(audit, finding), (finding.id, link)
    return {finding.kind for finding in audit.findings}


def replayed(config, audit, findings):
    """Each finding's test set, as the model that it came from fares on it: test_sets.csv."""
    path = write_config(config)
    for finding in findings:
        assert main(["testset", path, finding.id, finding.id, "--audit", audit]) == 0
    later = copy.deepcopy(config)
    later["audits"][audit]["test_sets"] = [finding.id for finding in findings]
    table = f"results/{audit}/test_sets.csv"
    call("faultline", "run", write_config(later, "later.yaml"), table)
    return pd.read_csv(table, index_col="test_set")
