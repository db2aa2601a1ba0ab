"""Stands in for `pip list`, which takes a quarter of the time of a small preview.

Pulumi runs it before every program, to find packages whose plugins it should download. This package has none.
"""

print("[]")
