"""Applies a queue tree to a ResourceManager: the inputs, the requests, and reading it back."""
