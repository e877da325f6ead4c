"""Outlines of fruit, drawn by Segment Anything from their boxes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import torch
from transformers import SamModel

from berrysight.core.arrays import Floats, Pixels
from berrysight.datasets.dataset import Dataset, Label
from berrysight.media.photos import read_photo
from berrysight.media.resize import resize

SEGMENTER = "facebook/sam-vit-base"
SHEET = 1024
# The segmenter's cost is per sheet, so each sheet holds many fruit, all at a size that it sees well.
ACROSS = 6
TILE = SHEET // ACROSS
CONTEXT = 1.3
SMALLEST = 20  # pixels; a smaller fruit is a blur with no edge to find
MIN_QUALITY = 0.8  # the segmenter's own estimate of its outline's IoU
MEAN, STD = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])

Tile = tuple[Label, Pixels, Floats, float]  # with the tile's corner in the photo, and its scale


def add_outlines(dataset: Dataset, device: str) -> Dataset:
    # By default it would fetch compiled kernels from the hub, through a further package.
    model = SamModel.from_pretrained(SEGMENTER, use_kernels=False).to(device).eval()
    outlines: dict[Label, Floats | None] = {}
    tiles = _tiles(dataset)
    while sheet := list(islice(tiles, ACROSS**2)):
        outlines.update(_outline_sheet(model, sheet))
    photos = [
        replace(photo, labels=[replace(label, outline=outlines.get(label)) for label in photo.labels])
        for photo in dataset.photos
    ]
    return replace(dataset, photos=photos)


def _tiles(dataset: Dataset) -> Iterator[Tile]:
    for photo in dataset.photos:
        pixels = read_photo(photo.path).pixels
        for label in photo.labels:
            if not label.crowd and (label.box[2:] - label.box[:2]).max() >= SMALLEST:
                side = max(8, round(CONTEXT * (label.box[2:] - label.box[:2]).max()))
                corner = ((label.box[:2] + label.box[2:] - side) / 2).round()
                crop = cv2.warpAffine(pixels, np.c_[np.eye(2), -corner], (side, side))
                yield label, resize(crop, (TILE, TILE)), corner, TILE / side


@torch.no_grad()
def _outline_sheet(model: SamModel, tiles: list[Tile]) -> Iterator[tuple[Label, Floats | None]]:
    sheet = np.zeros((SHEET, SHEET, 3), np.uint8)
    places = [np.array([index % ACROSS, index // ACROSS]) * TILE for index in range(len(tiles))]
    for (x, y), (_, pixels, _, _) in zip(places, tiles, strict=True):
        sheet[y : y + TILE, x : x + TILE] = pixels
    batch = torch.tensor((sheet - MEAN) / STD, device=model.device).float().permute(2, 0, 1)[None]
    with torch.autocast(model.device.type, torch.bfloat16):
        embedding = model.get_image_embeddings(batch).float()
    for place, (label, _, corner, scale) in zip(places, tiles, strict=True):
        box = (label.box.reshape(2, 2) - corner) * scale + place
        prompt = torch.tensor(box, device=model.device).float().view(1, 1, 4)
        answer = model(image_embeddings=embedding, input_boxes=prompt, multimask_output=False)
        logits = cv2.resize(answer.pred_masks[0, 0, 0].cpu().numpy(), (SHEET, SHEET))
        mask = logits[place[1] : place[1] + TILE, place[0] : place[0] + TILE] > 0
        outline = _polygon(mask.astype(np.uint8)) if answer.iou_scores.item() >= MIN_QUALITY else None
        yield label, None if outline is None else (outline + 0.5) / scale + corner


def _polygon(mask: Pixels) -> Floats | None:
    """The mask's edge, if it is mostly one piece."""
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    areas = [cv2.contourArea(piece) for piece in pieces]
    if not areas or max(areas) < max(200, 0.9 * sum(areas)):
        return None
    return cv2.approxPolyDP(pieces[int(np.argmax(areas))], 0.8, closed=True)[:, 0].astype(float)
