usage:
  mandatory-flags:
    desc: Install the package with `pip install .` first, since jobs run on the Python that runs Snakemake.
    flags: --cores all
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
