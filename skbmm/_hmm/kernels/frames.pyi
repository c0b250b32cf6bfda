from numpy import ndarray

def extremes(values: ndarray, starts: ndarray, lengths: ndarray) -> ndarray: ...
def moments(
    values: ndarray,
    starts: ndarray,
    lengths: ndarray,
    weights: ndarray,
    origin: ndarray,
    factor: ndarray,
) -> ndarray: ...
def count_outside(
    values: ndarray, starts: ndarray, lengths: ndarray, low: ndarray, high: ndarray
) -> ndarray: ...
def signatures(
    values: ndarray, starts: ndarray, lengths: ndarray, origin: ndarray, factor: ndarray
) -> ndarray: ...
def equal_pairs(
    values: ndarray, starts: ndarray, other_starts: ndarray, lengths: ndarray
) -> ndarray: ...
def fill_deltas(
    values: ndarray, starts: ndarray, lengths: ndarray, n_features: int, width: int
) -> None: ...
def look_up(table: ndarray, numbers: ndarray) -> ndarray: ...
