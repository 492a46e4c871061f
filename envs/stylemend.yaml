# For `snakemake --sdm conda`. Jobs import stylemend itself from the environment that starts them.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - deepinv==0.5.0
      - diffusers==0.44.0
      - dlib-bin==20.0.1.post1
      - facexlib==0.3.0
      - filelock==4.7.0
      - Jinja2==3.1.6
      - lpips==0.1.4
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - opencv-python-headless==5.1.0.95
      - pandas==3.1.2
      - pillow==13.0.0
      - pydantic==2.14.4
      - pyiqa==0.1.16
      - PyYAML==6.0.5
      - requests==2.34.2
      - safetensors==0.8.0
      - scikit-image==0.26.0
      - scipy==1.17.1
      - torch==2.14.1
      - torchvision==0.29.1
