"""Picks five markers, validates the whole choice, and learns when to abstain."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import lvqkit

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
model = lvqkit.GMLVQ(select=5)
result = model.validate(X, y, report=True)
result["report"].save("markers.html")
print("cross-validated AUC:", result["auc"]["mean"])

X_fit, X_held, y_fit, y_held = train_test_split(X, y, stratify=y, random_state=0)
model.fit(X_fit, y_fit).calibrate(X_held, y_held, max_error=0.03)
print("markers:", list(X.columns[model.support_]))
print("share left to a person:", model.judge(X_held)["rejected"].mean())
