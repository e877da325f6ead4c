"""`berrysight export`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from berrysight.cli import options
from berrysight.cli.extra import require_train_extra
from berrysight.cli.terminal import Table, print_json, printable, progress, say
from berrysight.core.errors import UsageError

MAX_LOSS, MAX_PRUNED_LOSS = 2, 5  # points of mAP50
TOLERANCE, MINUTES = 0.03, 3


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model's name or folder; berrynet is the shipped one.")],
    format: Annotated[Literal["onnx", "openvino", "ncnn"], Option(help="Of the runtime files.")] = "onnx",
    int8: Annotated[bool, Option("--int8", help="Make it smaller and faster with 8-bit numbers.")] = False,
    data: Annotated[
        Path | None,
        Option("--data", metavar="DATA", exists=True, help="Labels, or a folder of photos, to calibrate and check on."),
    ] = None,
    val: Annotated[
        Path | None, Option(metavar="DATA", exists=True, help="Check on these instead of a part of --data.")
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Remove channels, then fine-tune on --data.")] = False,
    tolerance: Annotated[
        float | None, Option(metavar="X", help=f"With --prune: higher removes more. Default: {TOLERANCE}.")
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="N", help=f"With --prune: fine-tune this long. Default: {MINUTES}.")
    ] = None,
    max_loss: Annotated[
        float | None,
        Option(metavar="N", help=f"Refuse to lose more mAP50. Default: {MAX_LOSS}; {MAX_PRUNED_LOSS} with --prune."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: a new folder in ./berrysight-out.")] = None,
    json: options.Json = False,
) -> None:
    """Write a model for another runtime or a smaller machine, checked against the original."""
    if prune and data is None:
        raise UsageError("--prune needs --data, photos to fine-tune on; they need no labels")
    if not prune and (tolerance, minutes) != (None, None):
        raise UsageError("--tolerance and --minutes need --prune")
    if tolerance is not None and not 0 < tolerance < 1:
        raise UsageError(f"--tolerance must be between 0 and 1, not {tolerance:g}")
    if minutes is not None and not 0 < minutes < math.inf:
        raise UsageError(f"--minutes must be over 0, not {minutes:g}")
    if max_loss is None:
        max_loss = MAX_PRUNED_LOSS if prune else MAX_LOSS
    if not 0 <= max_loss <= 100:
        raise UsageError(f"--max-loss must be from 0 to 100, not {max_loss:g}")
    from berrysight.core.card import find_model

    source = find_model(model)
    require_train_extra("exporting")
    from berrysight.export.export import export

    out = out or options.new_folder("export")
    run = partial(export, source, out, format, int8=int8, data=data, val=val, most_loss=max_loss / 100, report=say)
    result = run(prune=partial(_prune, tolerance or TOLERANCE, minutes or MINUTES) if prune else None)
    for problem in result["problems"]:
        say(f"failed: {problem}")
    if json:
        print_json(result)
    else:
        _show(result)
    if int8 and data is None and result["learned_from"]:
        say("note: int8 was calibrated on rendered rows; give your own photos as --data for the best accuracy")
    say(f"Use it with: berrysight detect PHOTOS --model {out}")
    if result["problems"]:
        raise Exit(1)


def _prune(tolerance: float, minutes: float, *arguments: Any) -> Any:
    from berrysight.training.slim import for_export

    say(f"Pruning, then fine-tuning for {minutes:g} minutes")
    with progress("Fine-tuning", 1) as show:
        return for_export(*arguments, tolerance=tolerance, budget={"minutes": minutes}, report=lambda p: show(p.done))


def _show(result: dict[str, Any]) -> None:
    from berrysight.export.photos import RENDERED

    checked, learned, labelled = result["checked_on"], result["learned_from"], result["against"] == "labels"
    rows = {f"{name}: {result[f'{key}runtime']}": key for name, key in (("source", "source_"), ("export", ""))}
    table = Table(("model", "mAP50" if labelled else "agreement", "parameters", "MB", "ms"), list(rows))
    for name, key in rows.items():
        score, count, size, time = (result[key + what] for what in ("map50", "parameters", "megabytes", "latency_ms"))
        table.row(name, "-" if score is None else f"{100 * score:.1f}", f"{count:,}", f"{size:.2f}", f"{time:.1f}")
    print()
    lines = [f"Learned from {learned['name']}: {learned['photos']} photos."] if learned else []
    if not learned and result["precision"] == "int8":
        lines.append("The source model's own int8 file is kept, not calibrated again.")
    lines.append(f"Checked on {checked['name']}: {checked['photos']} photos, {checked['boxes']} boxes.")
    if result["map50_change"] is not None:
        low, high = (100 * end for end in result["map50_change_interval"])
        lines.append(f"Change in mAP50: {100 * result['map50_change']:+.1f} (95% interval {low:+.1f} to {high:+.1f}).")
    if not labelled:
        lines.append("Agreement is mAP50 against the source model's own boxes, not accuracy against labels.")
    if checked["name"] == RENDERED:
        lines.append("No real photo was checked; give yours as --data.")
    lines.append("Times are of the network alone, for a 4:3 photo on this machine.")
    print("\n".join(map(printable, lines)))
