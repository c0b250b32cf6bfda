"""
Train and search on a Dask cluster
==================================

This needs ``dask[distributed]``. It starts two local worker processes. For a real
cluster, give ``Client`` the scheduler's address.
"""

import joblib
from dask.distributed import Client
from sklearn.model_selection import GridSearchCV

from skbmm import BMMClassifier
from skbmm.datasets import make_buried_sequences

if __name__ == "__main__":
    X, y = make_buried_sequences(600, random_state=0)
    with (
        Client(n_workers=2, threads_per_worker=1, dashboard_address=None),
        joblib.parallel_config(backend="dask"),
    ):
        # One fit, with its words spread over the workers.
        model = BMMClassifier(n_jobs=-1).fit(X, y)
        print(f"{len(model.links_)} links")

        # A search, with a whole fit on each worker.
        search = GridSearchCV(BMMClassifier(), {"n_links": [0, 2]}, cv=2, n_jobs=-1)
        print(search.fit(X, y).best_params_)
