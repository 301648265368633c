"""The config's shared sections, one a module, so that a job depends only on its own."""
