from numpy import ndarray

def draw_paths(
    start: ndarray,
    transitions: ndarray,
    end: ndarray,
    lengths: ndarray,
    uniforms: ndarray,
) -> ndarray: ...
def stopping_chances(
    start: ndarray,
    end: ndarray,
    sources: ndarray,
    targets: ndarray,
    probabilities: ndarray,
    max_frames: int,
) -> ndarray: ...
