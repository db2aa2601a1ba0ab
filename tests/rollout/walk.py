"""A seeded walk through edits, reverts, faults and interrupts.

The seed decides every choice. Resources change side by side, so what a fault or an interrupt catches can
differ between runs, and with it the rest of the walk. A failure therefore lists the steps that were taken.
"""

from collections import Counter
from copy import deepcopy
from random import Random

from tests.rollout.edits import EDITS, first_intent
from tests.rollout.faults import FAULTS, INTERRUPTS
from tests.rollout.scenario import Step, keeps_superseded

_TROUBLES = FAULTS | INTERRUPTS


class Walk:
    def __init__(self, scenario, seed, must_meet=()):
        """`must_meet` has keys of `Scenario.met`. The walk seeks these out before any others."""
        self.scenario, self.seed, self.must_meet = scenario, seed, set(must_meet)
        self._random = Random(seed)
        self._aimed = Counter()

    def missed(self):
        return {name for name in self.must_meet if not self.scenario.met[name]}

    def run(self, length):
        """Takes `length` steps, or up to three times as many while it has missed something.

        The last step lets the stack converge, and then the stack is destroyed.
        """
        scenario, steps = self.scenario, self.scenario.steps
        try:
            scenario.take(Step(first_intent(self._random)))
            while len(steps) + 1 < (3 * length if self.missed() else length):
                scenario.take(self._next_step())
            scenario.take(Step(steps[-1].intent, recover=True))
            scenario.destroy()
        except Exception as error:
            listed = "\n".join(f"    {step!r}," for step in steps)
            error.add_note(f"\nThe last update said:\n{scenario.output}")
            error.add_note(f"\nSeed {self.seed} took these steps, which `Scenario.take` repeats:\n{listed}")
            raise

    def _next_step(self):
        scenario, chance = self.scenario, self._random.random()
        intent, failures = scenario.steps[-1].intent, scenario.failures
        odds_of_a_revert = 0.3 if failures == 1 else 0.55
        if "a revert after several failures" in self.missed():
            odds_of_a_revert = 0.1 if failures == 1 else 0.9
        if keeps_superseded(intent) and not failures and chance < 0.5:
            # Users keep this setting on only for a move, and no revert is checked while it is on.
            released = deepcopy(intent)
            del released["sagemaker"]["keep_superseded"]
            return Step(released, ("keep_superseded",))
        if failures and intent != scenario.good and chance < odds_of_a_revert:
            interrupt = self._interrupt(self._random.choice(list(INTERRUPTS))) if chance < 0.06 else None
            return Step(scenario.good, ("revert",), interrupt=interrupt)
        if chance > (0.8 if failures else 0.6 if scenario.outages else 0.97):
            return Step(intent, recover=True)
        return self._edit_step(intent)

    def _edit_step(self, intent):
        """Up to three edits at once. The first is one that the step's fault or interrupt is likely to hit."""
        trouble, edits = None, []
        if self._random.random() < 0.85:
            for name in self._rarest_first(name for name in _TROUBLES if name not in self.scenario.outages):
                if edited := self._edited(intent, edits, _TROUBLES[name].strikes):
                    trouble, intent = name, edited
                    self._aimed[name] += 1
                    break
        for _ in range(self._random.choice([1, 1, 2, 2, 3]) - len(edits)):
            intent = self._edited(intent, edits)
        # No fault comes with an interrupt. If a create's reply is lost, and the search for its object is then
        # interrupted, only the same create finds that object again. The manual says so.
        if trouble in INTERRUPTS:
            return Step(intent, tuple(edits), interrupt=self._interrupt(trouble))
        return Step(intent, tuple(edits), (trouble,) if trouble else ())

    def _edited(self, intent, edits, wanted_work=()):
        """The intent after one more edit, whose name joins `edits`. None if none causes the wanted work."""
        for name in self._rarest_first(name for name in EDITS if name not in edits):
            edited = deepcopy(intent)
            work = EDITS[name](self._random, edited)
            if work is not None and (not wanted_work or work.intersection(wanted_work)):
                edits.append(name)
                return edited
        return None

    def _interrupt(self, name):
        return name, self._random.randint(0, INTERRUPTS[name].most_further_requests)

    def _rarest_first(self, names):
        """A short walk meets every kind of step only if it prefers those that it has tried least."""
        missed = self.missed()

        def rank(name):
            tries = self._aimed[name] if name in _TROUBLES else self.scenario.met[name]
            return tries - 3 * (name in missed) + 2 * self._random.random()

        return sorted(names, key=rank)
