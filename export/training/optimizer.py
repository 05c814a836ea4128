"""Muon for the hidden layers' matrices, and AdamW for all other parameters and for a pretrained module."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_WARMUP_FRACTION = 0.03
_DECAY_FRACTION = 0.6  # of the steps, over which the learning rate falls linearly to zero
_MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315  # Jordan et al. 2024
_NEWTON_SCHULZ_ITERATIONS = 5


class Optimizer:
    """torch's own Muon computes in bfloat16, which is 15 times slower than this on a CPU without that type."""

    def __init__(
        self,
        network: nn.Module,
        learning_rate: float,
        weight_decay: float,
        pretrained: nn.Module | None = None,
        pretrained_learning_rate: float = 0.0,
    ) -> None:
        self._network, self._weight_decay = network, weight_decay
        self._peak_rates = learning_rate, pretrained_learning_rate
        pretrained_parameters = [one for one in pretrained.parameters() if one.requires_grad] if pretrained else []
        pretrained_ids = set(map(id, pretrained_parameters))
        matrices: defaultdict[torch.Size, list[Tensor]] = defaultdict(list)  # those of one shape are one batch
        others: list[Tensor] = []
        for name, parameter in network.named_parameters():
            if parameter.requires_grad and id(parameter) not in pretrained_ids:
                is_hidden = parameter.dim() == 2 and min(parameter.shape) >= 16 and "embedding" not in name
                (matrices[parameter.shape] if is_hidden else others).append(parameter)
        self._matrix_groups = list(matrices.values())
        self._momenta = [torch.zeros_like(torch.stack(group)) for group in self._matrix_groups]
        groups: list[dict[str, Any]] = [{"params": others}, {"params": pretrained_parameters}]
        self._adam = torch.optim.AdamW(groups, learning_rate, (0.9, 0.98), weight_decay=0.01, fused=True)

    def step(self, loss: Tensor, progress: float) -> None:
        """`progress` runs from 0 to 1 over the whole training."""
        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        factor = min(1.0, 0.01 + progress / _WARMUP_FRACTION, (1 - progress) / _DECAY_FRACTION)
        for group, peak_rate in zip(self._adam.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak_rate * factor
        self._adam.step()
        with torch.no_grad():
            for matrices, momentum in zip(self._matrix_groups, self._momenta, strict=True):
                self._update_matrices(matrices, momentum, self._peak_rates[0] * factor)

    def get_state(self) -> list[dict[str, Any]]:
        return [{"momenta": self._momenta}, self._adam.state_dict()]

    def restore_state(self, state: list[dict[str, Any]]) -> None:
        for momentum, saved in zip(self._momenta, state[0]["momenta"], strict=True):
            momentum.copy_(saved)
        self._adam.load_state_dict(state[1])

    def _update_matrices(self, matrices: list[Tensor], momentum: Tensor, learning_rate: float) -> None:
        gradients = torch.stack([torch.zeros_like(one) if one.grad is None else one.grad for one in matrices])
        momentum.lerp_(gradients, 1 - _MOMENTUM)
        updates = _orthogonalize(gradients.lerp(momentum, _MOMENTUM)).contiguous()
        scale = 0.2 * max(matrices[0].shape) ** 0.5  # matches the root mean square of an AdamW update
        torch._foreach_mul_(matrices, 1 - learning_rate * self._weight_decay)
        torch._foreach_sub_(matrices, list(updates), alpha=learning_rate * scale)


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Bring the singular values of each of [matrix, row, column] close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear
        )
    return matrices
