"""The engine: models, training and scoring on plain arrays.

Nothing here imports scikit-learn or knows about labels and input forms.
"""
