"""The jobs of the experiments, the demo's data and the simulated workers."""
