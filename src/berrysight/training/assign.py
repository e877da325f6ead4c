"""Which cells answer for which label: those that are near it and already describe it best."""

from typing import NamedTuple

import torch
from torch import Tensor

from berrysight.models.head import STRIDE, Candidates
from berrysight.training.batches import Batch

FEWEST_CELLS, MOST_CELLS = 4, 24
CELLS_PER_STRIDE = 1.5  # a larger fruit gets more cells, since its neighbouring cells see much the same
# A box this good earns the top score. Small fruit never get much better ones, and would score low for it.
GOOD_IOU, SUREST = 0.75, 0.9


class Assignment(NamedTuple):
    """Each is batch x cell."""

    label: Tensor
    weight: Tensor  # sums to 1 over each label's cells; 0 for the background
    presence: Tensor  # the score to aim for
    judged: Tensor  # false in crowds


def overlap(a: Tensor, b: Tensor) -> Tensor:
    """IoU of boxes along the last axis."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0)
    both = _product(shared)
    return both / (_product(a[..., 2:] - a[..., :2]) + _product(b[..., 2:] - b[..., :2]) - both + 1e-6)


def _product(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


@torch.no_grad()
def assign(found: Candidates, batch: Batch) -> Assignment:
    if batch.boxes.device.type != "cpu":
        return _assign(found, batch.boxes, batch.allowed)
    # One crowded crop pads all the others; a processor does better to take them singly, without it.
    crops = []
    for row, count in enumerate(batch.boxes.any(dim=2).sum(dim=1).clamp(min=1).tolist()):
        one = found._replace(boxes=found.boxes[row, None], presence=found.presence[row, None])
        crops.append(_assign(one, batch.boxes[row, None, :count], batch.allowed[row, None, :count]))
    return Assignment(*map(torch.cat, zip(*crops, strict=True)))


def _assign(found: Candidates, boxes: Tensor, allowed: Tensor) -> Assignment:
    boxes = boxes[:, :, None]  # batch x label x 1 x 4
    real = allowed.sum(dim=2, keepdim=True) > 0
    size = boxes[..., 2:] - boxes[..., :2]
    offset = found.centres[0].T - (boxes[..., :2] + boxes[..., 2:]) / 2
    # Even a fruit that lies between cell centres has its four neighbours.
    offset = (offset / (size / 2).clamp(min=STRIDE)).abs()
    inside = (offset.amax(dim=3) < 1) & (size[..., 0] > 0)

    iou = overlap(boxes, found.boxes.transpose(1, 2)[:, None]) * (inside & real)
    central = (-offset.square().sum(dim=3)).exp()
    fitness = found.presence.sigmoid().sqrt() * (iou + 0.01) ** 4 * central * (inside & real)
    wanted = (_product(size).sqrt() / STRIDE * CELLS_PER_STRIDE).long().clamp(FEWEST_CELLS, MOST_CELLS)
    chosen = fitness >= fitness.topk(MOST_CELLS, dim=2).values.gather(2, wanted - 1)
    chosen &= fitness > 0
    # A cell that two labels want goes to the one that it describes better.
    label = ((iou + 0.01) * chosen).argmax(dim=1)
    chosen &= label[:, None] == torch.arange(boxes.shape[1], device=label.device)[:, None]

    fitness = (fitness * chosen / (fitness * chosen).amax(dim=2, keepdim=True).clamp(min=1e-30)).sqrt()
    best_iou = (iou * chosen).amax(dim=2, keepdim=True)
    return Assignment(
        label=label,
        weight=(fitness / fitness.sum(dim=2, keepdim=True).clamp(min=1)).sum(dim=1),
        presence=(fitness * SUREST * (best_iou / GOOD_IOU).clamp(max=1)).sum(dim=1),
        judged=chosen.any(dim=1) | ~(inside & ~real).any(dim=1),
    )
