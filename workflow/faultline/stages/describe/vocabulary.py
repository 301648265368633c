"""The terms that the vision-language model chooses among. None is a medical finding."""

from collections.abc import Iterable

_THINGS = """
person, face, hand, arm, leg, foot, hair, child, crowd,
shirt, jacket, trousers, dress, hat, glasses, shoe, glove, uniform,
dog, cat, horse, cow, sheep, bird, fish, insect, reptile, shellfish,
grass, trees, leaves, flowers, branch, soil, sand, rocks, gravel, snow, ice, moss, hay,
sky, clouds, water, lake, underwater scene, waves, beach, mountain, field, forest, desert,
fire, smoke, building, house, wall, window, door, roof, fence, cage, road, pavement, bridge,
tower, railway track, stairs, car, lorry, bus, train, bicycle, motorcycle, boat, aeroplane, wheel,
table, chair, sofa, bed, shelf, desk, floor, carpet, curtain, lamp, mirror, sink,
food, plate, bowl, cup, drinking glass, bottle, cutlery, cooking pot, tray, fruit, vegetables,
bread, meat, napkin, screen, keyboard, phone, cable, camera, book, paper, pen, tool, machine,
bag, box, basket, bucket, net, rope, pole, ball, toy, umbrella, ruler, flag, musical instrument,
wood, metal, plastic, cloth, tiles, bricks,
writing, watermark, logo, sign, picture frame, plain white background, plain black background
"""
_PARTS = "head, fur, feathers, scales, shell, wing, fin, tail, claw, beak, horn, teeth, eye, mouth"

THINGS = [term.strip() for term in _THINGS.split(",")]
PARTS = _PARTS.split(", ")  # they are only named on the class's own object
# Images that match one of these best are not described at all.
MEDICAL_IMAGES = [
    "a medical x-ray",
    "a CT scan",
    "an MRI scan",
    "a medical ultrasound image",
    "a mammogram",
    "a histology slide under a microscope",
    "a fundus photograph of the retina",
    "a dermoscopy image of a skin lesion",
    "an endoscopy image",
]


def as_term(name: str) -> str:
    """A class's name, or a user's term, in plain lower-case words."""
    return " ".join(name.replace("_", " ").lower().split())


def all_terms(own: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*THINGS, *PARTS, *map(as_term, own)]))
