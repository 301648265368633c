usage:
  mandatory-flags:
    desc: Install the package with `pip install .` first, since Snakemake plans the run with it.
    flags: --cores all
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
