# From the root of a checkout: conda env create -f environment.yml
name: faultline
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy>=2
  - scipy>=1.13
  - pandas>=2.2
  - pillow>=11
  - scikit-learn>=1.5
  - matplotlib-base>=3.9
  - pip
  - pip:
      - snakemake>=9.17,<9.28
      - --editable .
