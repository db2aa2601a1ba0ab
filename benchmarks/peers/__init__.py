"""Other sizing tools, run on the same measurements. None of them is a dependency of the project."""
