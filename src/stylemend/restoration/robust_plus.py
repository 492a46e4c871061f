"""`robust-plus`: fit the prior more closely than the paper does, then keep what the target knows.

It sees only the target and its degradation, and has one set of settings for every task.
"""

from collections.abc import Iterator

from stylemend.degradations.evidence import Evidence
from stylemend.restoration.fitting import HURRIED, FitLoss, Pace, fit
from stylemend.restoration.methods import RobustPlus
from stylemend.restoration.problem import Phase, Problem


def restore(
    problem: Problem, steps: int = RobustPlus.steps, hurry: bool = False
) -> Iterator[Phase]:
    # Strokes and dead pixels show in the target, so they need no model: they are simply unknown.
    rest, evidence = problem.degradation.expose(Evidence.exact(problem.target), problem.drawn)
    fitted, _ = fit(problem, FitLoss(problem, rest, evidence), steps, HURRIED if hurry else Pace())
    yield fitted
    yield Phase("final", rest.reconcile(evidence, fitted.images, problem.drawn))
