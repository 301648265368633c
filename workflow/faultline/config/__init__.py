"""The config's schema, one module a section, so that a job depends only on its own."""
