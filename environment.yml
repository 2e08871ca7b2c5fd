# conda env create -f environment.yml && conda activate fairscreen && fairscreen build
name: fairscreen
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[dev,mmlu,ray]
