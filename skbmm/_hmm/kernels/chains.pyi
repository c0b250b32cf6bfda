from numpy import ndarray

def draw_paths(
    start: ndarray,
    transitions: ndarray,
    end: ndarray,
    lengths: ndarray,
    uniforms: ndarray,
) -> ndarray: ...
