"""From workloads to a plan, and from a plan to the inputs of resources. No SDK and no network."""
