"""`accelerators import`: Kubernetes objects in, an intent file out. It reads files and nothing else."""
