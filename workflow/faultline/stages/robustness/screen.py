"""A forecast of whether the shift tests will notice a set, to tell where more samples matter.

It only steers the sampling. The verdict is still that of the shift stage.
"""

from dataclasses import dataclass

import numpy as np

from faultline.arrays import Array
from faultline.stats.sampling import derive_seed, split_clean_and_perturbed

_PERMUTATIONS, _MOST_A_SIDE = 499, 1000


@dataclass(frozen=True)
class Screen:
    clean: Array  # the whole reference's embeddings
    ids: Array  # its ids
    positions: Array  # in it, of the samples chosen
    seed: int

    def p_value(self, name: str, severity: int, rows: Array, embeddings: Array) -> float:
        """Székely and Rizzo's energy test on a row of each id. `rows` are among those chosen."""
        rng = np.random.default_rng(derive_seed(self.seed, name, severity))
        old, new = split_clean_and_perturbed(self.ids, self.positions[rows], rng)

        def some(flags: Array, ids: Array) -> Array:
            firsts = np.flatnonzero(flags)[np.unique(ids[flags], return_index=True)[1]]
            return np.sort(rng.permutation(firsts)[:_MOST_A_SIDE])

        x = self.clean[some(old, self.ids)]
        y = embeddings[some(new, self.ids[self.positions[rows]])]
        if not len(x):
            return 1.0
        points = np.vstack([x, y]).astype(np.float64)
        points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-12)
        products = points @ points.T
        norms = products.diagonal()
        distances = np.sqrt(np.maximum(norms + norms[:, None] - 2 * products, 0))
        weights = np.tile(np.repeat([len(y), -len(x)], [len(x), len(y)]), (_PERMUTATIONS + 1, 1))
        weights[1:] = rng.permuted(weights[1:], axis=1)
        energies = -np.einsum("ij,ij->i", weights @ distances, weights)
        return float(np.mean(energies >= energies[0] - 1e-9 * abs(energies[0])))
