"""GRU layers that train with nn.GRU and export as ONNX's GRU operator. The exporter would fix an nn.GRU's length."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rowtalk.export.models.layers import take


class BidirectionalGRU(nn.Module):
    """Eq. 1 over padded sequences: [batch, token, width] gives [batch, token, 2 * hidden_width]."""

    def __init__(self, width: int, hidden_width: int) -> None:
        super().__init__()
        self.forward_gru = nn.GRU(width, hidden_width, batch_first=True)
        self.backward_gru = nn.GRU(width, hidden_width, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        lengths = mask.sum(1)
        if torch.onnx.is_in_onnx_export():
            states = _emit_gru((self.forward_gru, self.backward_gru), inputs.transpose(0, 1), lengths.to(torch.int32))[
                0
            ]
            return states.permute(2, 0, 1, 3).flatten(2)
        # Reversing each sequence within its length trains faster than a packed sequence.
        reversal = (lengths[:, None] - 1 - torch.arange(inputs.shape[1], device=inputs.device)).clamp(min=0)
        backward_states = take(self.backward_gru(take(inputs, reversal))[0], reversal)
        return torch.cat((self.forward_gru(inputs)[0], backward_states), -1) * mask[..., None]


class DecoderGRU(nn.Module):
    """Eq. 2."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width, batch_first=True)

    def forward(self, inputs: Tensor, hidden: Tensor) -> Tensor:
        """[batch, step, width] from the initial state [batch, width] gives [batch, step, width]."""
        if torch.onnx.is_in_onnx_export():
            return _emit_gru((self.gru,), inputs.transpose(0, 1), None, hidden[None])[0].squeeze(1).transpose(0, 1)
        states: Tensor = self.gru(inputs, hidden[None])[0]
        return states

    def run_step(self, inputs: Tensor, hidden: Tensor) -> Tensor:
        """Both arguments and the result are [batch, width]."""
        if torch.onnx.is_in_onnx_export():  # one operator, where a GRU cell decomposes into 14
            return _emit_gru((self.gru,), inputs[None], None, hidden[None])[1].squeeze(0)
        return torch.gru_cell(inputs, hidden, *self.gru.parameters())


def _emit_gru(
    directions: Sequence[nn.GRU], inputs: Tensor, lengths: Tensor | None, hidden: Tensor | None = None
) -> Sequence[Tensor]:
    """[token, batch, width] gives all states [token, direction, batch, width], and the last [direction, batch, width].

    ONNX orders the gates z, r, n, and torch r, z, n.
    """
    width = directions[0].hidden_size

    def stack_parameter(name: str) -> Tensor:
        parameters = (getattr(gru, name) for gru in directions)
        return torch.stack([torch.cat((one[width : 2 * width], one[:width], one[2 * width :])) for one in parameters])

    biases = torch.cat((stack_parameter("bias_ih_l0"), stack_parameter("bias_hh_l0")), 1)
    state_shape = len(directions), inputs.shape[1], width
    return torch.onnx.ops.symbolic_multi_out(
        "GRU",
        (inputs, stack_parameter("weight_ih_l0"), stack_parameter("weight_hh_l0"), biases, lengths, hidden),
        {"hidden_size": width, "direction": "bidirectional" if directions[1:] else "forward", "linear_before_reset": 1},
        dtypes=(inputs.dtype, inputs.dtype),
        shapes=((inputs.shape[0], *state_shape), state_shape),
    )
