"""The two stages. Each gives three logits: for a user's text, a document and a definition."""

import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from torch import Tensor, nn
from transformers import BertModel

from langguard.detectors.injection.classifier import WINDOW
from langguard.detectors.vocabulary import DIMENSIONS
from training.vocabulary import BASE

HEADS = 3
BLOCK = 128
"""How many of the reader's four-bit weights share a scale."""


class Surroundings(nn.Module):
    """Tells each token what the whole text is about, and whether the token recurs in it.

    A request belongs in a page about prompts. In a recipe, with words of its own, it does not.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.summarise = nn.Sequential(
            nn.LayerNorm(DIMENSIONS), nn.Dropout(0.1), nn.Linear(DIMENSIONS, 32), nn.Tanh()
        )
        self.adjust = nn.Linear(32, 2 * width, bias=False)
        nn.init.zeros_(self.adjust.weight)
        self.recurring = nn.Parameter(torch.zeros(width))

    def forward(self, state: Tensor, recurs: Tensor, subject: Tensor) -> Tensor:
        scale, shift = self.adjust(self.summarise(subject))[:, None].chunk(2, -1)
        return state * (1 + scale) + shift + (recurs[..., None] * self.recurring).to(state.dtype)


class Convolution(nn.Linear):
    """Over a token and those `step` away. Unlike Conv1d, it runs fast on eight-bit integers."""

    def __init__(self, width: int, step: int) -> None:
        super().__init__(3 * width, width)
        self.step = step

    def forward(self, state: Tensor) -> Tensor:
        padded = nn.functional.pad(state, (0, 0, self.step, self.step))
        before, after = padded[:, : -2 * self.step], padded[:, 2 * self.step :]
        return super().forward(torch.cat((before, state, after), 2))


class Skimmer(nn.Module):
    """Dilated convolutions that score every token from the sixteen on either side of it."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(DIMENSIONS, width), nn.LayerNorm(width))
        self.surroundings = Surroundings(width)
        self.layers = nn.ModuleList(Convolution(width, step) for step in (1, 2, 4, 8, 1))
        self.head = nn.Linear(width, HEADS)

    def forward(self, vectors: Tensor, recurs: Tensor, subject: Tensor) -> Tensor:
        state = self.surroundings(self.project(vectors), recurs, subject)
        for layer in self.layers:
            state = state + layer(state).relu()
        return self.head(state)


class Reader(nn.Module):
    """The base model, which scores one window. Its frozen layers keep the languages aligned."""

    def __init__(self, frozen: int = 8) -> None:
        super().__init__()
        base = BertModel.from_pretrained(
            BASE,
            hidden_dropout_prob=0,
            attention_probs_dropout_prob=0,
            attn_implementation="eager",
        )
        self.embeddings = base.embeddings.requires_grad_(False)
        del self.embeddings.word_embeddings
        self.frozen = nn.Sequential(*base.encoder.layer[:frozen]).requires_grad_(False)
        # Rounded before training, so that the layers above learn from what they will really get.
        for weight in self.frozen.parameters():
            if weight.dim() == 2:
                weight.copy_(in_four_bits(weight))
        self.surroundings = Surroundings(DIMENSIONS)
        self.layers = nn.Sequential(*base.encoder.layer[frozen:])
        self.head = nn.Linear(DIMENSIONS, HEADS)

    def forward(self, vectors: Tensor, recurs: Tensor, subject: Tensor) -> Tensor:
        positions = self.embeddings.position_embeddings.weight[:WINDOW][: vectors.shape[1]]
        segment = self.embeddings.token_type_embeddings.weight[0]
        state = self.frozen(self.embeddings.LayerNorm(vectors + positions + segment))
        logits = self.head(self.layers(self.surroundings(state, recurs, subject))).float()
        # A soft maximum over tokens: a short order counts as much in a full window as alone.
        return (logits * logits.softmax(1)).sum(1)


def in_four_bits(weight: Tensor) -> Tensor:
    """`weight` as ONNX Runtime rounds it."""
    blocks = weight.reshape(-1, BLOCK)
    scales = blocks.gather(1, blocks.abs().argmax(1, keepdim=True)) / -8
    return ((blocks / scales).round().clamp(-8, 7) * scales).reshape(weight.shape)


def export(network: nn.Module, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 20, DIMENSIONS), torch.zeros(1, 20), torch.zeros(1, DIMENSIONS)),
            path,
            input_names=["vectors", "recurs", "subject"],
            dynamic_axes={"vectors": {1: "tokens"}, "recurs": {1: "tokens"}},
            opset_version=20,
            dynamo=False,
        )
    if isinstance(network, Reader):
        # Four bits let all twelve layers fit in the package. Level 4 multiplies in integers.
        quantizer = MatMulNBitsQuantizer(
            str(path), block_size=BLOCK, is_symmetric=True, accuracy_level=4
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))
        return
    # Seven bits: x86 processors without VNNI overflow on eight.
    quantize_dynamic(
        path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
