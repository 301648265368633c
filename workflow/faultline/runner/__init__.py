"""Planning a run, and starting its jobs."""
