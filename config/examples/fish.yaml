# Real annotations with no images and no model: what an ImageNet classifier looks at in fish.
#   faultline import config/examples/fish.yaml ../shared/data/fish_annotations/fish_biased801.jsonl
#   faultline run config/examples/fish.yaml
# Data: SECA (Balayn et al., TU Delft), labelled by two crowd workers.
version: 1
results: results/examples

audits:
  fish:
    mechanisms:
      expected: # only the animals' body parts
        tench: [trout_body, trout_head, trout_wing]
        great_white_shark:
          [shark_body, shark_head, shark_wing, shark_mouth, shark_stomach, shark_nose, shark_nostril,
           shark_lung, eye]
        American_lobster:
          [lobster_body, lobster_head, lobster_claw, lobster_leg, lobster_antenna, lobster_inside]
      terms:
        synonyms:
          {lobster_legs: lobster_leg, fish_body: trout_body, fish_head: trout_head,
           fish_wing: trout_wing}
