"""A network with its optimiser and the running average of its weights."""

import copy
import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from berrysight.models.head import Candidates
from berrysight.models.network import Network
from berrysight.models.yolo.network import Yolo
from berrysight.training.anchor_loss import anchor_loss
from berrysight.training.batches import Batch
from berrysight.training.checkpoint import Parts
from berrysight.training.guide import Guide
from berrysight.training.loss import loss
from berrysight.training.methods import METHODS
from berrysight.training.mimic import Mimic
from berrysight.training.recipe import Recipe
from berrysight.training.team import ALONE, Team
from berrysight.training.torch_runtime import mixed_precision

WEIGHT_DECAY = 0.05
WARM_UP = 0.04  # of the run
LAST_RATE = 0.02  # of the highest
AVERAGED = 0.05  # the average remembers about this share of the steps so far
MOST_GRADIENT = 10.0
START_WORTH = 150  # labels: with this many, a fine-tuned model lies halfway between its start and what it learned

Loss = Callable[[Candidates, Batch], Tensor]


class _Forward(nn.Module):
    """All that has gradients, as the one module that a team shares them for."""

    def __init__(self, network: Network, guide: nn.Module | None) -> None:
        super().__init__()
        self.network, self.guide = network, guide

    def forward(self, pixels: Tensor) -> tuple[Candidates, Tensor | int]:
        return self.network(pixels), self.guide(pixels) if self.guide else 0


class Learner:
    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        device: torch.device,
        loss: Loss | None = None,
        team: Team = ALONE,
        teacher: Network | None = None,
    ) -> None:
        """With a `teacher`, the network also learns to predict its feature maps."""
        self.device, self.team = device, team
        self._loss = loss or _usual_loss(network)
        self._method = method = METHODS[recipe.method] if recipe.method else None
        self.network = _placed(network, device).train()
        self.average: Network = copy.deepcopy(network).eval().requires_grad_(False)
        if device.type == "cpu":
            _keep_depthwise_in_float32(network)
        guide = Mimic(teacher, network) if teacher else Guide(network) if recipe.guide else None
        self._mimic = _placed(guide.to(device).mimic, device) if guide else nn.Module()
        self._forward = team.share_gradients(_Forward(network, guide))
        pretrained = set(network.backbone.parameters())
        weights = [*network.parameters(), *self._mimic.parameters()]
        groups = [
            {
                "params": [w for w in weights if (w in pretrained) == slow and (w.ndim > 1) == decays],
                "peak": recipe.learning_rate * (network.backbone_pace if slow else 1),
                "weight_decay": (method.weight_decay if method else WEIGHT_DECAY) * decays,
            }
            for slow in (True, False)
            for decays in (True, False)
        ]
        self._weights = weights
        self._optimiser = (
            torch.optim.SGD(groups, momentum=method.momentum, nesterov=True)
            if method
            else torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        )
        self._live, self._averaged = (list(_floats(model).values()) for model in (self.network, self.average))
        self._start: dict[str, Tensor] = {}
        self._start_share = 0.0

    def stay_near(self, start: dict[str, Tensor], labels: int) -> None:
        """Mix the first weights into the average. Alone, a few labels lose as much of what it knew as they add."""
        self._start = {name: start[name].to(self.device, copy=True) for name in _floats(self.network)}
        self._start_share = START_WORTH / (START_WORTH + labels)

    def learn(self, batch: Batch, step: int, done: float) -> Tensor:
        """One step, at the learning rate for `done` of the run. Returns the loss."""
        left = 1 - done if self._method else (1 + math.cos(math.pi * done)) / 2
        decay = LAST_RATE + (1 - LAST_RATE) * left
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * min(1, 0.02 + done / WARM_UP) * decay
        with mixed_precision(self.device):
            found, extra = self._forward(batch.pixels)
        error = self._loss(found, batch)
        self._optimiser.zero_grad()
        (error + extra).backward()
        torch.nn.utils.clip_grad_norm_(self._weights, MOST_GRADIENT)
        self._optimiser.step()
        start = list(self._start.values())
        latest = torch._foreach_lerp(self._live, start, self._start_share) if start else self._live
        torch._foreach_lerp_(self._averaged, latest, 1 / (1 + AVERAGED * step))
        return error.detach()

    def parts(self) -> Parts:
        moments = self._optimiser.state_dict()["state"]
        return {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "mimic": self._mimic.state_dict(),
            "start": self._start,
            "optimiser": {f"{i}/{name}": value for i in moments for name, value in moments[i].items()},
        }

    def restore(self, parts: Parts) -> None:
        self.network.load_state_dict(parts["network"])
        self.average.load_state_dict(parts["average"])
        self._mimic.load_state_dict(parts.get("mimic", {}))
        saved = self._optimiser.state_dict()
        weights = [weight for group in self._optimiser.param_groups for weight in group["params"]]
        for key, value in parts.get("optimiser", {}).items():
            index, name = key.split("/")
            # The fused optimiser walks raw memory, so each moment must be laid out like its weight.
            moment = torch.empty_like(weights[int(index)]).copy_(value) if value.ndim else value
            saved["state"].setdefault(int(index), {})[name] = moment
        self._optimiser.load_state_dict(saved)


def _floats(network: nn.Module) -> dict[str, Tensor]:
    return {name: value for name, value in network.state_dict().items() if value.is_floating_point()}


def _usual_loss(network: Network) -> Loss:
    return partial(anchor_loss, network) if isinstance(network, Yolo) else loss


def _keep_depthwise_in_float32(network: Network) -> None:
    """On a processor, their gradients take up to ten times as long in bfloat16."""

    def forward(layer: nn.Conv2d, x: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return nn.Conv2d.forward(layer, x.float()).to(x.dtype)

    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.forward = partial(forward, layer)  # type: ignore[method-assign]


def _placed(module: nn.Module, device: torch.device) -> nn.Module:
    # Channels-last convolutions are about twice as fast on processors and CUDA. On MPS their gradients can fail.
    layout = torch.contiguous_format if device.type == "mps" else torch.channels_last
    return module.to(device, memory_format=layout)  # type: ignore[call-overload]
