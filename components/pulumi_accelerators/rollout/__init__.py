"""Where workloads may be running, as against where they are planned, and what an update does to them."""
