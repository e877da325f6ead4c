"""The training loop: learn until the budget is spent or nothing is gained, validating and saving along the way."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from berrysight.core.errors import BerrysightError
from berrysight.datasets.dataset import Dataset
from berrysight.evaluation.evaluate import evaluate
from berrysight.training.batches import Batches
from berrysight.training.checkpoint import BEST, LAST, Check, RunState, save_checkpoint
from berrysight.training.learner import Learner
from berrysight.training.memory import keep_freed_memory
from berrysight.training.torch_runtime import as_detector

CROPS_PER_PHOTO = 3  # in an epoch: about as many pixels as the photo has
CHECKS = 8
# A run ends after this long without a better score, and is validated often enough to notice.
PATIENT_EPOCHS, PATIENT_STEPS, PATIENT_CHECKS = 100, 2000, 4
NOISE = 0.6  # over the root of the number of labels: about how far a score wanders between two good checkpoints
LONGEST_UNSAVED = 60  # seconds


class Progress(NamedTuple):
    done: float  # of the budget
    step: int
    seconds_left: float
    loss: float | None = None  # these two come with each validation
    map50: float | None = None


def fit(
    learner: Learner,
    batches: Batches,
    validation: Dataset,
    state: RunState,
    out: Path,
    report: Callable[[Progress], None],
    checks: int = CHECKS,
) -> None:
    """Advance `state` to its end, validating at least `checks` times.

    With only one it never stops early, and with none its last weights stand as the best.
    """
    recipe, team = state.recipe, learner.team
    # A paper's recipe shows whole photos, unless the crop is smaller than they are.
    crops = 1 if recipe.method and recipe.crop >= recipe.input_size else CROPS_PER_PHOTO
    steps_per_epoch = math.ceil(batches.store.per_epoch * crops / (recipe.batch * team.size))
    steps = min(recipe.steps or math.inf, (recipe.epochs or math.inf) * steps_per_epoch)
    patience = max(PATIENT_STEPS, PATIENT_EPOCHS * steps_per_epoch)

    def share_done() -> float:
        spent = max(state.step / steps, state.seconds / (60 * recipe.minutes) if recipe.minutes else 0)
        return 1 if state.stopped_early else min(1, spent)

    done, saved, losses = share_done(), -math.inf, []
    if done == 1 and state.best is not None:
        return
    keep_freed_memory()
    started = time.monotonic() - state.seconds
    for batch in batches.stream(state.step, learner.device, team):
        losses.append(learner.learn(batch, state.step, done))
        state.step += 1
        state.seconds = team.leaders(time.monotonic() - started)
        before, done = done, share_done()
        overdue = checks > 1 and state.step % (patience // PATIENT_CHECKS) == 0
        loss = map50 = None
        if int(done * checks) > int(before * checks) or overdue or done == 1:
            loss = team.leaders(float(sum(losses) / len(losses)))
            losses.clear()
            if not math.isfinite(loss):
                raise BerrysightError("training diverged; start again with a lower --learning-rate")
            if team.leads and checks:
                map50 = _validate(learner, validation, state, out, loss)
            elif team.leads:
                state.best = 0
                _keep_as_best(learner, state, out)
            state.stopped_early = bool(team.leaders(done < 1 and state.step - state.best_step >= patience))
            done = share_done()
        if team.leads:
            if loss is not None or state.seconds - saved > LONGEST_UNSAVED:
                save_checkpoint(out / LAST, state, learner.parts())
                saved = state.seconds
            report(Progress(done, state.step, state.seconds * (1 - done) / done, loss, map50))
        if done == 1:
            return


def _validate(learner: Learner, validation: Dataset, state: RunState, out: Path, loss: float) -> float:
    result = evaluate(as_detector(learner.average, state.recipe), validation)
    scores = result.overall
    state.history.append(Check(step=state.step, loss=loss, map50=scores.map50, map50_95=scores.map50_95))
    fitness = (scores.map50 + scores.map50_95) / 2
    if state.best is None or fitness > state.best:
        state.best, state.best_step = fitness, state.step
    # On a few photos the highest score is mostly luck, so later weights win unless they are clearly worse.
    if fitness >= state.best - NOISE / math.sqrt(max(1, result.labelled.sum())):
        _keep_as_best(learner, state, out)
    return scores.map50


def _keep_as_best(learner: Learner, state: RunState, out: Path) -> None:
    save_checkpoint(out / BEST, state, {"average": learner.average.state_dict()})
