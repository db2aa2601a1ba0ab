"""Branch and price, for workloads that all differ.

A pattern is one whole pool: an offer, a number of machines, and the items in each kind of slot. A plan is a
set of patterns that has every item. A pattern pays for its empty slots, so a linear program over patterns
bounds the cost far more tightly than `relaxation` does, where any part of a machine can be bought.
"""
