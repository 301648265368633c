# The libraries that jobs run on under `snakemake --sdm conda`. Faultline itself is not installed
# here: jobs load it from where the run found it. A test keeps this list in step with pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - onnxruntime>=1.22
      - onnx>=1.17
      - numpy>=2
      - scipy>=1.13
      - pillow>=11
      - pandas>=2.2
      - scikit-learn>=1.5
      - matplotlib>=3.9
      - pydantic>=2.9,<3
      - pyyaml>=6
      - python-dateutil>=2.8
      - jinja2>=3.1
      - flask>=3
      - openpyxl>=3.1
      - huggingface_hub>=1.2
      - tqdm>=4.66
      - safetensors>=0.4
      - mlxtend>=0.23
      - soundfile>=0.13
      - tokenizers>=0.20,<1
      - pydicom>=3
      - pylibjpeg[libjpeg,openjpeg]>=2
      - pyarrow>=15
