"""The paper's neural baselines, from ShaRP's own parts."""

import math

import torch
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, l1_loss

from sharp.methods.variational.autoencoder import WIDTHS
from sharp.methods.variational.fitting import BATCH, EPOCHS, RATE
from sharp.model.operators.perceptron import Perceptron
from sharp.randomness import seeded
from sharp.trainer import Trainer


class SSNP:
    """An autoencoder whose decoder also classifies. Without labels it is the plain autoencoder."""

    def __init__(self, seed, effort):
        self.seed, self.effort = seed, effort

    def fit_transform(self, X, y=None):
        rows, self.width = torch.tensor(X), X.shape[1]
        codes = None if y is None else torch.tensor(y).unique(return_inverse=True)[1]

        def loss(batch):
            outputs = self.decoder(self.encoder(rows[batch]))
            error = binary_cross_entropy_with_logits(outputs[:, : self.width], rows[batch])
            if codes is None:
                return error
            return error + cross_entropy(outputs[:, self.width :], codes[batch])

        with seeded(self.seed):
            classes = 0 if codes is None else int(codes.max()) + 1
            self.encoder = Perceptron.glorot(self.width, *WIDTHS, 2)
            self.decoder = Perceptron.glorot(2, *WIDTHS[::-1], self.width + classes)
            _train([self.encoder, self.decoder], loss, len(rows), self.effort)
        return self.transform(X)

    def transform(self, X):
        return self.encoder(torch.tensor(X)).numpy()

    def inverse_transform(self, Z):
        return self.decoder(torch.tensor(Z))[:, : self.width].sigmoid().numpy()


class NNP:
    """A network that is trained to imitate t-SNE."""

    def __init__(self, seed, effort):
        self.seed, self.effort = seed, effort

    def fit_transform(self, X, y=None):
        rows = torch.tensor(X)
        targets = torch.tensor(minmax_scale(TSNE(random_state=self.seed).fit_transform(X)))
        with seeded(self.seed):
            network = Perceptron.glorot(X.shape[1], 256, 512, 256, 2)
            _train(
                [network],
                lambda batch: l1_loss(network(rows[batch]).sigmoid(), targets[batch]),
                len(rows),
                self.effort,
            )
        return network(rows).sigmoid().numpy()


def _train(networks, loss, n_rows, effort):
    trainer = Trainer([each for network in networks for each in network.tensors()], lambda _: RATE)
    for _ in range(math.ceil(EPOCHS * effort)):
        trainer.run(loss, torch.randperm(n_rows).split(BATCH))
