"""The data of the view of region maps."""

from typing import Any

import numpy as np

from faultline.auditing.explorer import Explorer, records
from faultline.auditing.media import thumbnail_url
from faultline.auditing.results import Results


def view(results: Results, explorer: Explorer) -> list[dict[str, Any]]:
    sheet, found = results.table("regions/virtual_images"), []
    pictures = np.load(str(results.cache_file("virtual_images.npy")))
    mixtures = dict(zip(sheet["triplet"].unique(), pictures, strict=True))
    corners = sheet.filter(like="weight_").to_numpy()[: pictures.shape[1]].argmax(axis=0)
    for triplet, own in results.table("regions/maps").groupby("triplet", sort=False):
        about = records(own[["group", "true_class", "example", "share"]].head(1))[0]
        points = own[["weight_1", "weight_2", "weight_3", "score", "class"]]
        shown = list(map(thumbnail_url, mixtures[triplet][corners]))
        found.append(about | {"points": points.to_numpy().tolist(), "corners": shown})
    return found
