"""What a researcher would write in place of the starter study: its 150 fits with scikit-learn, and one figure."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import normalize

SIZES, REPEATS, LAMBDA = np.array([100, 300, 1000]), 50, 0.01
X, y = load_digits(return_X_y=True)
X, rng, gaps = normalize(X), np.random.default_rng(0), []
for n in np.repeat(SIZES, REPEATS):
    rows = rng.integers(len(y), size=n)
    model = LogisticRegression(C=1 / (LAMBDA * n), fit_intercept=False, tol=1e-8).fit(X[rows], y[rows])
    chances = model.predict_proba(X)
    gaps.append(log_loss(y, chances) - log_loss(y[rows], chances[rows]))
plt.loglog(SIZES, np.reshape(gaps, (-1, REPEATS)).mean(axis=1), SIZES, 8 / (LAMBDA * SIZES))
plt.savefig("gap.pdf")
