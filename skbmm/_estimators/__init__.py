"""The scikit-learn contract. An estimator reads its input and calls a recipe."""
