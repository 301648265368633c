"""Decision regions from image triplets, after Burgon et al., J. Med. Imaging 11(1), 2024."""

from faultline.stages.regions.composition import Composition, composition
from faultline.stages.regions.triplets import draw_triplets

__all__ = ["Composition", "composition", "draw_triplets"]
