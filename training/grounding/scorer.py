"""The network that gives each word its risk of being an invention, and its training."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, dropout, softplus

from langguard.detectors.grounding.thesaurus import Thesaurus
from langguard.detectors.grounding.wording import features
from training.grounding.samples import Sample

_MEMBERS, _WIDTH = 4, 24
# Longer training learns how the unsupported samples were made, and does worse on real answers.
_STEPS, _BATCH = 500, 64
_UNSUPPORTED_SHARE = 0.3
_LABEL_NOISE = 0.01


class Member(nn.Module):
    """Two convolutions, which see two words on either side but never past an empty row."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(inputs, _WIDTH, 3, padding=1)
        self.second = nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1)
        self.head = nn.Conv1d(_WIDTH, 1, 1)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, rows: Tensor) -> Tensor:
        is_word = rows[:, -1]
        state = self.first(rows.T[None]).relu() * is_word
        state = state + self.second(dropout(state, 0.1, self.training)).relu()
        return softplus(self.head(state)[0, 0]) * is_word


class Scorer(nn.ModuleList):
    """The mean of members that were trained apart, which is steadier than any one of them."""

    def forward(self, rows: Tensor) -> Tensor:
        return torch.stack([member(rows) for member in self]).mean(0)


def fit(samples: Sequence[Sample], thesaurus: Thesaurus) -> Scorer:
    claims = [torch.from_numpy(features(sample.reading, thesaurus)) for sample in samples]
    labels = torch.tensor([sample.unsupported for sample in samples])
    weights = torch.tensor([float(sample.weight) for sample in samples])
    weights[labels] *= _UNSUPPORTED_SHARE / weights[labels].sum()
    weights[~labels] *= (1 - _UNSUPPORTED_SHARE) / weights[~labels].sum()
    return Scorer(_fit_member(claims, labels.float(), weights) for _ in range(_MEMBERS)).eval()


def _fit_member(claims: list[Tensor], labels: Tensor, weights: Tensor) -> Member:
    member = Member(claims[0].shape[1])
    optimizer = torch.optim.AdamW(member.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=_STEPS)
    for drawn in weights.multinomial(_STEPS * _BATCH, replacement=True).view(_STEPS, _BATCH):
        batch = [claims[index] for index in drawn.tolist()]
        owners = torch.repeat_interleave(torch.tensor(list(map(len, batch))))
        risks = torch.zeros(_BATCH).index_add(0, owners, member(torch.cat(batch)))
        doubts = _LABEL_NOISE + (1 - 2 * _LABEL_NOISE) * (1 - torch.exp(-risks))
        optimizer.zero_grad()
        binary_cross_entropy(doubts, labels[drawn]).backward()
        optimizer.step()
        schedule.step()
    return member


def export(scorer: Scorer, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            scorer,
            (torch.zeros(20, scorer[0].first.in_channels),),
            path,
            input_names=["features"],
            dynamic_axes={"features": {0: "words"}},
            opset_version=20,
            dynamo=False,
        )
