"""The two networks, and the files that they ship in."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quant_pre_process, quantize_static
from torch import Tensor, nn

from langguard.detectors.pii.tagger.model import AHEAD, BEHIND, SCALE, SIZE
from langguard.detectors.pii.tagger.units import BUCKETS, FLAGS, Lexicon
from langguard.detectors.vocabulary import DIMENSIONS

WIDTH, LEARNED, HIDDEN = 112, 32, 160
# How many units each convolution reaches behind and ahead.
REACHES = ((1, 1), (2, 2), (8, 0), (0, 2), (1, 1))
assert tuple(map(sum, zip(*REACHES, strict=True))) == (BEHIND, AHEAD)


class Encoder(nn.Module):
    """Gives each unit its vector, its ten gate values and its register."""

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(BUCKETS, LEARNED, mode="sum")
        nn.init.normal_(self.table.weight, std=0.05)
        self.first = nn.Linear(DIMENSIONS + FLAGS + LEARNED, HIDDEN)
        self.second = nn.Linear(HIDDEN, SIZE + 11)

    def forward(self, embeddings: Tensor, flags: Tensor, buckets: Tensor) -> tuple[Tensor, ...]:
        hidden = self.first(torch.cat((embeddings, flags, self.table(buckets)), 1)).relu()
        vectors, gates, register = self.second(hidden).float().split((SIZE, 10, 1), 1)
        return vectors.clamp(-127 / SCALE, 127 / SCALE), gates.unflatten(1, (2, 5)), register[:, 0]

    def save(self, path: Path, lexicon: Lexicon) -> None:
        def with_bias(layer: nn.Linear) -> np.ndarray:
            return torch.vstack((layer.weight.T, layer.bias)).detach().half().numpy()

        table = self.table.weight.detach().numpy()
        step = np.abs(table).max() / 127
        np.savez_compressed(
            path,
            # Differences compress better than the hashes themselves.
            hashes=np.diff(lexicon.hashes, prepend=np.uint32(0)),
            bits=lexicon.bits,
            table=np.rint(table / step).astype(np.int8),
            step=step,
            first=with_bias(self.first),
            second=with_bias(self.second),
        )


class Reader(nn.Module):
    """Residual convolutions. Only the units that have all their neighbours get logits."""

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Conv2d(SIZE + 2 * FLAGS, WIDTH, 1)
        self.layers = nn.ModuleList(
            nn.Conv2d(WIDTH, WIDTH, (1, 3), dilation=(1, sum(reach) // 2)) for reach in REACHES
        )
        self.head = nn.Conv2d(WIDTH, 5, 1)

    def forward(self, units: Tensor) -> Tensor:
        state = self.entry(units[:, None].permute(0, 3, 1, 2))
        for layer, (behind, ahead) in zip(self.layers, REACHES, strict=True):
            state = state[..., behind : -ahead or None] + layer(state).relu()
        return self.head(state).permute(0, 2, 3, 1)[:, 0]

    def save(self, path: Path, inputs: Iterable[Tensor]) -> None:
        """`inputs` show the range of values that each layer has to hold in eight bits."""
        feeds = iter([{"units": each.numpy()} for each in inputs])
        with warnings.catch_warnings(action="ignore"):
            example = (torch.zeros(1, 40, SIZE + 2 * FLAGS),)
            axes = {"units": {1: "count"}}
            torch.onnx.export(
                self, example, path, input_names=["units"], dynamic_axes=axes, dynamo=False
            )
        quant_pre_process(path, path, skip_symbolic_shape=True)
        quantize_static(
            path,
            path,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            QuantFormat.QOperator,
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # x86 processors without VNNI overflow on eight bits
        )
