from numpy import ndarray

def pick(
    own: ndarray,
    rival: ndarray,
    is_open: ndarray,
    redundancy: ndarray,
    redundancy_share: float,
    n_links: int,
) -> ndarray: ...
