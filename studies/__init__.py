"""Studies of Faultline itself: reproduced papers, trials and benchmarks. See README.md."""
