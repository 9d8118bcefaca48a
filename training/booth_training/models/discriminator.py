"""Li and Tuo's (2022) discriminator: a CNN that tells a human translation of a sentence from a generated one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

WINDOWS = (1, 2, 3, 4)


class SentenceFeatures(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width // 2, size, padding=size - 1) for size in WINDOWS)

    def forward(self, embedded: Tensor, lengths: Tensor) -> Tensor:
        """Each filter's strongest response over a sentence's own windows."""
        features = []
        for size, convolution in zip(WINDOWS, self.convolutions, strict=True):
            responses = convolution(embedded.mT).relu()
            own = torch.arange(responses.shape[2], device=lengths.device) < lengths[:, None] + size - 1
            features.append((responses * own[:, None]).amax(2))
        return torch.cat(features, dim=1)


class Discriminator(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary + 1, width, padding_idx=vocabulary)
        self.source, self.target = SentenceFeatures(width), SentenceFeatures(width)
        features = len(WINDOWS) * (width // 2)
        self.judge = nn.Sequential(nn.Dropout(0.1), nn.Linear(3 * features, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> Tensor:
        """For each pair, the logit of its being human."""
        source, target = self._features(self.source, sources), self._features(self.target, targets)
        return self.judge.forward(torch.cat([source, target, source * target], dim=1))[:, 0].float()  # type: ignore[no-any-return]

    def _features(self, side: SentenceFeatures, sentences: Sequence[list[int]]) -> Tensor:
        device, padding = self.embedding.weight.device, self.embedding.num_embeddings - 1
        tokens = pad_sequence([torch.tensor(each) for each in sentences], True, padding).to(device)
        return side.forward(self.embedding(tokens), (tokens != padding).sum(1))
