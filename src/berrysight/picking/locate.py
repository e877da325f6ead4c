"""A colour and a depth image in, picking targets out."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from berrysight.core.arrays import Flags, Floats, Ints, Pixels
from berrysight.core.detections import Detections
from berrysight.core.errors import UsageError
from berrysight.core.ripeness import CUTS
from berrysight.inference.detector import Detector
from berrysight.media.depth import Depth, DepthError, DepthSource, read_depth
from berrysight.media.photos import PhotoSource, read_header, read_photo
from berrysight.media.pinhole import Intrinsics
from berrysight.media.turn import NO_TURN
from berrysight.picking.approach import find_approaches
from berrysight.picking.bodies import Bodies, measure_bodies
from berrysight.picking.located import Located
from berrysight.picking.transform import TransformSource, carry, read_mount
from berrysight.traits.stem import find_cuts

# Metres across. A fruit outside these was measured in the wrong units, or the sensor saw past it.
NARROWEST, NARROWEST_RIPE, WIDEST = 0.004, 0.01, 0.08
MUCH_HIDDEN = 0.4
MANY = 3  # fruit of impossible size that prove the units wrong, if they are also the most


def locate(
    detector: Detector | Detections,
    colour: PhotoSource,
    depth: DepthSource,
    intrinsics: str | ArrayLike,
    *,
    depth_scale: float | None = None,
    transform: TransformSource | None = None,
    min_ripeness: float = CUTS[2],
    confidence: float | None = None,
) -> Located:
    """Place each fruit in space, and plan the picking of those at least `min_ripeness` red.

    In place of a detector, give what one has already found in `colour`. `depth` is aligned to `colour`, and
    `depth_scale` is its metres to a unit: by default, millimetres for whole numbers and metres for floats.
    `intrinsics` is fx, fy, cx, cy or a camera matrix. `transform` takes camera coordinates to the robot's.
    Raises `BerrysightError`, naming the cause, for inputs that cannot give right positions.
    """
    if not 0 <= min_ripeness <= 1:
        raise UsageError(f"the least ripeness must be from 0 to 1, not {min_ripeness}")
    camera, mount = Intrinsics.read(intrinsics), None if transform is None else read_mount(transform)
    pixels, metres = _read_pair(colour, depth, depth_scale)
    notes = camera.check(metres.size)
    found = detector if isinstance(detector, Detections) else detector.detect(pixels, confidence)
    if (found.width, found.height) != metres.size:
        raise UsageError(f"the detections are of a picture of {found.width} x {found.height}, not of this one")

    rows = np.flatnonzero(~np.isnan(found.ripeness))
    fruit, bodies, on_peduncle = found[rows], Bodies.none(), np.zeros(0, bool)
    if len(rows):
        cuts, on_peduncle = find_cuts(pixels, found, rows)
        bodies = measure_bodies(pixels, metres, camera, fruit, cuts)
    impossible, doubts = _check_sizes(bodies.diameters, fruit.ripeness, metres.scale)
    placed = ~(impossible | np.isnan(bodies.diameters))
    if not placed.all():
        bodies = bodies.without(~placed)
    if len(rows) and not placed.any() and not doubts:
        doubts = ("no fruit has usable depth",)

    targets = np.flatnonzero(placed & (fruit.ripeness >= min_ripeness))
    ways, room = find_approaches(metres, camera, bodies, targets)
    # Front fruit first, as picking them can only clear the way to those behind, and the view of those half hidden.
    order = rows[targets[np.lexsort((bodies.centres[targets, 2], bodies.hidden[targets] > MUCH_HIDDEN, room <= 0))]]
    to_robot = np.eye(4) if mount is None else mount

    def spread(values: Floats, at: Ints = rows) -> Floats:
        column = np.full((len(found), *values.shape[1:]), np.nan)
        column[at] = values
        return column

    sources = dict(
        zip(rows[placed].tolist(), np.where(on_peduncle[placed], "peduncle", "estimated").tolist(), strict=True)
    )
    return Located(
        fruit=replace(found, notes=found.notes + notes + doubts),
        positions=spread(carry(to_robot, bodies.centres)),
        diameters_mm=spread(1000 * bodies.diameters),
        lengths_mm=spread(1000 * bodies.lengths),
        hidden=spread(bodies.hidden),
        uncertainty_mm=spread(1000 * bodies.uncertainty),
        cut_points=spread(carry(to_robot, bodies.cuts)),
        cut_sources=[sources.get(row) for row in range(len(found))],
        approaches=spread(ways[room > 0] @ to_robot[:3, :3].T, rows[targets[room > 0]]),
        clearance_mm=spread(1000 * room, rows[targets]),
        order=order.tolist(),
        intrinsics=camera,
        transform=mount,
    )


def _read_pair(colour: PhotoSource, depth: DepthSource, scale: float | None) -> tuple[Pixels, Depth]:
    metres, photo = read_depth(depth, scale), read_photo(colour)
    if not isinstance(colour, np.ndarray) and read_header(colour)[1] != NO_TURN:
        raise DepthError("the colour image has an EXIF rotation that depth and intrinsics do not share; remove it")
    if photo.size != metres.size:
        sizes = "colour is {} x {} and depth is {} x {}".format(*photo.size, *metres.size)
        raise DepthError(f"{sizes}: they must be the same size, with depth aligned to colour")
    return np.ascontiguousarray(photo.pixels), metres


def _check_sizes(diameters: Floats, ripeness: Floats, scale: float) -> tuple[Flags, tuple[str, ...]]:
    """Which fruit are of no size that a strawberry has, and a note on them."""
    impossible = (diameters > WIDEST) | (diameters < np.where(ripeness > CUTS[2], NARROWEST_RIPE, NARROWEST))
    if not impossible.any():
        return impossible, ()
    fact = f"{impossible.sum()} fruit would be about {1000 * np.median(diameters[impossible]):.3g} mm across"
    advice = f"check the depth scale ({scale:g} m to a unit) and the intrinsics"
    if impossible.sum() < np.isfinite(diameters).sum() / 2:
        return impossible, (f"{fact}, and got no position",)
    if impossible.sum() >= MANY:
        raise DepthError(f"{fact}: {advice}")
    return np.ones_like(impossible), (f"{fact}, so none has a position: {advice}",)
