"""What each rule runs: files in, library calls, files out."""
