"""Fit the weights by which `review` ranks its questions, on generated data: python scripts/fit_review.py"""

import json
from collections import defaultdict

import numpy as np
from sklearn.linear_model import LogisticRegression

import graphclust
from graphclust.database import growth, review
from graphclust.database.state import State
from graphclust_plugins.auto.training.generate import generated

SETS, DRAWN = 200, 2000

rows, wrong, names = defaultdict(list), defaultdict(list), {}
for seed in range(SETS):
    rng = np.random.default_rng([1000, seed])
    (x, y), metric = generated(rng)
    for some in review.doubts(growth.stored(State(), graphclust.cluster(x, metric=metric))[0]):
        if len(some.gain):
            evidence = some.evidence()
            drawn = rng.choice(len(some.gain), min(DRAWN, len(some.gain)), p=some.gain / some.gain.sum())
            names[some.kind] = list(evidence)
            rows[some.kind].append(np.column_stack(list(evidence.values()))[drawn])
            wrong[some.kind].append(np.equal(*y[some.ends[:, drawn]]) == (some.kind == "apart"))

weights = {}
for kind in rows:
    fitted = LogisticRegression(fit_intercept=False, max_iter=1000).fit(
        np.vstack(rows[kind]), np.hstack(wrong[kind])
    )
    weights[kind] = dict(zip(names[kind], fitted.coef_[0].round(2).tolist(), strict=True))
review.WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
