"""Earlier failures as a requirement, which is judged on those very samples."""
