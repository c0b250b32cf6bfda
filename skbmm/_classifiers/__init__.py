"""The classifiers: labels, parameters and the scikit-learn contract."""
