"""Finds a faint band in simulated spectra whose baseline and gain differ from row to row."""

import numpy as np

import lvqkit

rng = np.random.default_rng(0)
channels, y = np.arange(100), rng.integers(2, size=400)
bands = np.exp(-(((channels - 30) / 12) ** 2)) + 0.05 * np.outer(y, np.exp(-(((channels - 70) / 3) ** 2)))
X = rng.uniform(0.5, 2, (400, 1)) * bands + rng.normal(size=(400, 1)) + rng.normal(0, 0.01, bands.shape)

model = lvqkit.GMLVQ(preprocess="snv", rank=2).fit(X[:300], y[:300])
print("held-out accuracy:", model.score(X[300:], y[300:]))
print("most relevant channel:", np.argmax(np.asarray(model.relevances_)))
print("mean stability:", model.stability(X[300:], p=0.1)["stability"].mean())
