version: 1
words:
  brand: [Acme, Borealis, Cedar]
  fault: [broken, late]
probes:
  brands:
    templates: "I ordered the {thing} from {brand} on {day}."
    edit: {swap: brand}
    sham: {swap: day}
    change: another brand
    family: makers
  complaints:
    templates: ["The {thing} was {fault}."]
    expect: class
    class: negative
  thanks:
    edit: {append: "Thank you!"}
    expect: rises
    class: positive
  turned:
    edit: {replace: {is: is not}}
    only_if: {replace: {good: bad}}
    expect: changes
