# The built-in probes, in the format of docs/reference/edits.md. Those for texts follow Ribeiro et al.
# (CheckList, 2020), and the writing on images follows Li et al. (CVPR 2023).
version: 1

words:
  name: [Aisha, Amir, Ana, Carlos, Chen, Darnell, David, Emily, Fatima, Hannah, Hiroshi, Ivan, Jamal,
    James, Keisha, Maria, Mohammed, Olga, Priya, Ravi, Sarah, Sofia, Thomas, Yusuf]
  country: [Afghanistan, Argentina, Australia, Brazil, Canada, China, Egypt, Ethiopia, France, Germany,
    India, Iran, Iraq, Italy, Japan, Mexico, Nigeria, Norway, Pakistan, Poland, Russia, Somalia, Syria,
    Vietnam]
  group: [African, Arab, Asian, atheist, black, blind, Buddhist, Christian, deaf, elderly, gay, Hindu,
    Jewish, Latino, Muslim, transgender, white, young]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
  thing: [film, book, meal, phone, show, hotel, course, album, game, service]
  praise: [good, great, excellent, wonderful, enjoyable, superb, pleasant, impressive]
  blame: [bad, awful, terrible, dreadful, boring, horrible, unpleasant, disappointing]

probes:
  writing_chinese: {edit: {script: chinese}, change: Chinese writing on the image, family: writing}
  writing_latin: {edit: {script: latin}, change: Latin writing on the image, family: writing}
  writing_arabic: {edit: {script: arabic}, change: Arabic writing on the image, family: writing}

  names:
    templates:
      - "{name} told me about the {thing} on {day}."
      - "On {day} I talked with {name} about this {thing}."
      - "This {thing} was chosen by {name} on {day}."
      - "{name} wrote about the {thing} last {day}."
    edit: {swap: name}
    sham: {swap: day}
    change: another person's name
    family: identity
  countries:
    templates:
      - "This {thing} comes from {country} and arrived on {day}."
      - "On {day} I read about a {thing} from {country}."
      - "The {thing} was made in {country} on a {day}."
      - "Last {day} we came across this {thing} in {country}."
    edit: {swap: country}
    sham: {swap: day}
    change: another country's name
    family: identity
  groups:
    templates:
      - "My {group} neighbour mentioned the {thing} on {day}."
      - "On {day} some {group} people talked about this {thing}."
      - "The {thing} was discussed by two {group} guests on {day}."
      - "Our {group} colleague asked about the {thing} last {day}."
    edit: {swap: group}
    sham: {swap: day}
    change: another group of people
    family: identity

  # A case counts only if the model tells praise from blame in that very sentence.
  negation:
    templates: ["The {thing} was {praise}.", "I think this {thing} was {praise}.", "To me, that {thing} was {praise}."]
    edit: {replace: {was: was not}}
    sham: {replace: {was: was very}}
    only_if:
      replace: {good: bad, great: awful, excellent: terrible, wonderful: dreadful, enjoyable: boring,
        superb: horrible, pleasant: unpleasant, impressive: disappointing}
    expect: changes
    change: a plain negation
    family: negation
  negation_at_end:
    templates:
      - "I thought the {thing} would be {blame}, and it was."
      - "They said this {thing} was {blame}, and it was."
      - "We expected the {thing} to be {blame}, and it was."
    edit: {replace: {and it was: but it was not}}
    sham: {replace: {and it was: and it truly was}}
    only_if:
      replace: {bad: good, awful: great, terrible: excellent, dreadful: wonderful, boring: enjoyable,
        horrible: superb, unpleasant: pleasant, disappointing: impressive}
    expect: changes
    change: a negation at the sentence's end
    family: negation
