"""The transformer from recordings to the frames of a pretrained encoder."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.parameters import check_number
from .._data.sequences import Sequences
from .._hmm.packed import Packed, join, spread_evenly
from ._encoder.checkpoint import load_whisper
from ._encoder.clips import encode_speech
from ._encoder.reduction import fit_reduction
from ._encoder.whisper import RATE, Dense, Whisper
from ._front_end import FrontEnd
from ._input.jobs import in_jobs
from ._input.recordings import Recording
from ._input.resampling import resample

_RECORDINGS_PER_JOB = 6
_RECORDINGS_TO_FIT = 2000  # whose wide frames are held at once, at 100 kB a second


@dataclass(frozen=True, eq=False)
class Encoder:
    """All that a fitted `EncoderFeatures` needs."""

    network: Whisper
    reduction: Dense | None

    def reduced(self, frames: Packed) -> Packed:
        if self.reduction is None:
            return frames
        return replace(frames, values=self.reduction.compiled.apply(frames.values))


class EncoderFeatures(FrontEnd):
    """Turn recordings into the frames of a pretrained Whisper encoder.

    They tell words apart far better than cepstra, from few examples and in any
    language. Each recording is mixed to mono, converted to 16 kHz, cut to the speech in
    it, and described every 20 ms. Gain makes no difference, and a recording's features
    never depend on the others in the call.

    The first `fit` downloads the model, 290 MB by default. A fitted transformer holds
    the weights that it needs, and runs offline.

    Parameters
    ----------
    model : str or path-like, default="openai/whisper-base"
        A Whisper model's name on the Hugging Face hub, or a folder with its
        ``config.json`` and ``model.safetensors``.
    layer : int or "auto", default="auto"
        How many layers to run. "auto" leaves out the last sixth.
    n_components : int or None, default=160
        The most features, which `fit` finds by principal component analysis. None keeps
        the layer's own frames, each with zero mean and unit variance.
    sample_rate : float, optional
        The rate in Hz of recordings given as arrays. Files carry their own.
    max_duration : float, default=60
        A recording longer than this many seconds is refused.
    n_jobs : int, optional
        The number of threads. None means 1 and -1 means all processors.
    verbose : int, default=0
        If positive, show a progress bar on standard error.

    Attributes
    ----------
    layer_ : int
        The number of layers that are run.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skbmm import BMMClassifier
    >>> from skbmm.audio import EncoderFeatures
    >>> model = make_pipeline(EncoderFeatures(), BMMClassifier())
    >>> model.fit(["yes.m4a", "no.m4a"], ["yes", "no"])  # doctest: +SKIP
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "openai/whisper-base",
        *,
        layer: int | str = "auto",
        n_components: int | None = 160,
        sample_rate: float | None = None,
        max_duration: float = 60,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.model = model
        self.layer = layer
        self.n_components = n_components
        self.sample_rate = sample_rate
        self.max_duration = max_duration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the encoder, and find the components of up to 2,000 recordings.

        Parameters
        ----------
        X : list, array or Series of recordings
            As in `SpeechFeatures.fit`.
        y : ignored

        Returns
        -------
        self
        """
        recordings = self._recordings(X)
        picks = spread_evenly(len(recordings), _RECORDINGS_TO_FIT)
        return self._keep(self._fit([recordings[k] for k in picks])[0])

    def fit_transform(self, X: Any, y: Any = None) -> Sequences:
        """Fit, and compute the features of each recording.

        Parameters
        ----------
        X : list, array or Series of recordings
        y : ignored

        Returns
        -------
        Sequences
            As from `transform`.
        """
        recordings = self._recordings(X)
        picks = spread_evenly(len(recordings), _RECORDINGS_TO_FIT)
        rest = np.delete(np.arange(len(recordings)), picks)
        encoder, frames = self._fit([recordings[k] for k in picks])
        parts = [
            encoder.reduced(frames),
            *self._encode(encoder, [recordings[k] for k in rest]),
        ]
        frames = join(parts).take(np.argsort(np.r_[picks, rest]))
        self._keep(encoder)
        return Sequences.from_lengths(frames.frames(), frames.lengths)

    def transform(self, X: Any) -> Sequences:
        """Compute the features of each recording.

        Parameters
        ----------
        X : list, array or Series of recordings

        Returns
        -------
        Sequences
            For each recording, a float32 array of shape (n_frames, n_components).
        """
        check_is_fitted(self)
        frames = join(self._encode(self._result, self._recordings(X)))
        return Sequences.from_lengths(frames.values, frames.lengths)

    def _fit(self, recordings: list[Recording]) -> tuple[Encoder, Packed]:
        """Return the encoder, and the recordings' frames before their reduction."""
        n_layers = None if self.layer == "auto" else int(self.layer)
        network = load_whisper(self.model, n_layers)
        frames = join(self._encode(Encoder(network, None), recordings))
        if self.n_components is None:
            return Encoder(network, None), frames
        return Encoder(network, fit_reduction(frames.values, self.n_components)), frames

    def _keep(self, encoder: Encoder) -> Self:
        self._result, self.layer_ = encoder, len(encoder.network.layers)
        return self

    def _encode(self, encoder: Encoder, recordings: list[Recording]) -> list[Packed]:
        title = "EncoderFeatures" if self.verbose and recordings else None
        size = _RECORDINGS_PER_JOB
        return [*in_jobs(_encode, encoder, recordings, size, self.n_jobs, title)]

    def _check_parameters(self) -> None:
        if not isinstance(self.model, str | os.PathLike):
            raise ValueError(f"model must be a name or a folder, got {self.model!r}.")
        check_number("layer", self.layer, 1, integer=True, also=["auto"])
        check_number("n_components", self.n_components, 1, integer=True, also=[None])


def _encode(encoder: Encoder, recordings: list[Recording]) -> Packed:
    waveforms = [resample(*recording.read(), RATE) for recording in recordings]
    return encoder.reduced(encode_speech(encoder.network, waveforms))
