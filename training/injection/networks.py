"""The two stages. Each gives two logits: an attack if a user wrote it, and if a document did."""

import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from transformers import BertModel

from langguard.detectors.vocabulary import DIMENSIONS
from training.vocabulary import BASE


class Skimmer(nn.Module):
    """Dilated convolutions that score every token from the fifteen on either side of it."""

    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.project = nn.Linear(DIMENSIONS, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding=step, dilation=step) for step in (1, 2, 4, 8)
        )
        self.dropout = nn.Dropout1d(0.1)
        self.head = nn.Linear(width, 2)

    def forward(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        state = self.norm(self.project(vectors)).transpose(1, 2)
        for layer in self.layers:
            state = state if mask is None else state * mask[:, None]
            state = state + self.dropout(layer(state).relu())
        return self.head(state.transpose(1, 2))


class Reader(nn.Module):
    """The lower half of the base model, which scores one window."""

    def __init__(self, layers: int = 6, frozen: int = 1) -> None:
        super().__init__()
        base = BertModel.from_pretrained(
            BASE,
            num_hidden_layers=layers,
            hidden_dropout_prob=0,
            attention_probs_dropout_prob=0,
            attn_implementation="eager",
        )
        self.embeddings, self.layers = base.embeddings, base.encoder.layer
        del self.embeddings.word_embeddings
        self.embeddings.requires_grad_(False)
        self.layers[:frozen].requires_grad_(False)
        self.head = nn.Linear(DIMENSIONS, 2)

    def forward(self, vectors: Tensor) -> Tensor:
        positions = self.embeddings.position_embeddings.weight[:64][: vectors.shape[1]]
        segment = self.embeddings.token_type_embeddings.weight[0]
        state = self.embeddings.LayerNorm(vectors + positions + segment)
        for layer in self.layers:
            state = layer(state)
        # A soft maximum over tokens: a short order counts as much in a full window as alone.
        logits = self.head(state).float()
        return (logits * logits.softmax(1)).sum(1)


def export(network: nn.Module, path: Path, quantize: bool) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 20, DIMENSIONS),),
            path,
            input_names=["vectors"],
            dynamic_axes={"vectors": {1: "tokens"}},
            opset_version=20,
            dynamo=False,
        )
    if quantize:
        # Seven bits: x86 processors without VNNI overflow on eight.
        quantize_dynamic(
            path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
        )
