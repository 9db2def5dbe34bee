"""The peers' side of the pattern benchmarks. It runs in their own environments, so it does not import waystop.

Usage: pattern_peers.py JOB ARRAYS.npz. It prints the job's result as JSON.
"""

import json
import sys
import time

import numpy as np


def activity_matrix(grid, n_activities):
    return (grid[:, None, :] == np.arange(n_activities)[:, None]).reshape(len(grid), -1)


def pca(train):
    """scikit-learn at its quickest: ARPACK on a sparse matrix, whose making is not timed."""
    from scipy.sparse import csr_array
    from sklearn.decomposition import PCA

    matrix, seconds = csr_array(activity_matrix(train, train.max() + 1)).astype(float), []
    for _ in range(3):
        began = time.perf_counter()
        model = PCA(25, svd_solver="arpack", random_state=0).fit(matrix)
        seconds.append(time.perf_counter() - began)
    return {"seconds": min(seconds), "result": model.explained_variance_.sum()}


def logistic_pca(matrix):
    from logisticpca import LogisticPCA

    began = time.perf_counter()
    model = LogisticPCA(16, m=8).fit(matrix)
    return {"seconds": time.perf_counter() - began, "result": model.deviance_explained_}


def autoencoder(train, test):
    """The paper's recipe in a plain PyTorch loop."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    days, unseen = (torch.tensor(activity_matrix(grid, train.max() + 1), dtype=torch.float32) for grid in (train, test))
    encoder = nn.Sequential(nn.Linear(days.shape[1], 25), nn.LeakyReLU(0.1))
    decoder = nn.Sequential(nn.Dropout(0.1), nn.Linear(25, days.shape[1]))
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=1e-3)
    began = time.perf_counter()
    for _ in range(20):
        for rows in torch.randperm(len(days)).split(5):
            batch = days[rows]
            code = encoder(batch)
            loss = nn.functional.binary_cross_entropy_with_logits(decoder(code), batch)
            optimiser.zero_grad()
            (loss + 1e-5 * code.abs().sum(dim=1).mean()).backward()
            optimiser.step()
    seconds = time.perf_counter() - began
    rebuilt = decoder.eval()(encoder(unseen)).reshape(len(test), -1, test.shape[1]).argmax(dim=1).numpy()
    return {"seconds": seconds, "result": (rebuilt != test).mean()}


def distances(train, **others):
    """acteval's participation, timing and transition distances from the training days."""
    import acteval
    import pandas as pd

    def schedules(grid):
        day, start = np.nonzero(np.diff(grid.astype(int), prepend=-1))
        end = np.where(np.roll(start, -1) == 0, grid.shape[1], np.roll(start, -1))
        times = {"start": 5 * start, "end": 5 * end, "duration": 5 * (end - start)}
        return pd.DataFrame({"pid": day, "act": grid[day, start].astype(str), **times})

    result = acteval.compare(schedules(train), {name: schedules(grid) for name, grid in others.items()})
    return result.domains.combined.distances.loc[["participations", "timing", "transitions"]].to_dict("list")


if __name__ == "__main__":
    job = {job.__name__: job for job in (pca, logistic_pca, autoencoder, distances)}[sys.argv[1]]
    print(json.dumps(job(**np.load(sys.argv[2]))))
