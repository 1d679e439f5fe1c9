"""Trains a distance that is only a formula, and checks its derivatives against each other."""

from sklearn.datasets import load_wine

import lvqkit

X, y = load_wine(return_X_y=True)
model = lvqkit.GLVQ(distance="sum(a^2 * log(1 + (x - w)^2))", params="a[n]=1").fit(X, y)
print("learned weights:", (model.params_["a"] ** 2).round(2))
for name, method in model.compare_gradients(X, y)["methods"].items():
    print(name, "error:", method["error"])
