"""Fits the constants of vLLM's memory overhead, and prints them with the errors of held-out models.

ACCELERATORS_TEST_DATA=... python -m scripts.fit_memory
"""

from benchmarks import sizing_memory
from benchmarks.table import show


def main() -> None:
    estimates = sizing_memory.held_out()
    held_out = []
    for name in sorted({log.architecture for log, _ in estimates}):
        own = [(log, e.weights, e.kv_cache_tokens) for log, e in estimates if log.architecture == name]
        worst = [f"{max(found):.1%}" if found else "" for found in sizing_memory.errors(own).values()]
        held_out.append((name, *worst, str(sizing_memory.fitted(without=name))))
    titles = [f"{title}: worst" for title, *_ in sizing_memory.MEASURES.values()]
    show(("Held out", *titles, "Fitted on the others"), held_out)
    show(sizing_memory.HEADER, sizing_memory.rows())
    print(f"For sizing/overhead.py:\nFITTED = {sizing_memory.fitted()}")


if __name__ == "__main__":
    main()
