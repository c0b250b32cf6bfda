"""The transformer from recordings to feature sequences."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.parameters import check_number, check_option
from .._data.sequences import Sequences
from ..preprocessing._deltas import append_deltas
from ._cepstra.analysis import Analyzer
from ._cepstra.rate import LOWEST_FREQUENCY, USABLE_BAND, choose_rate
from ._front_end import FrontEnd
from ._input.jobs import in_jobs
from ._input.recordings import MAX_RATE, Recording
from ._input.resampling import resample

_RECORDINGS_PER_JOB = 32  # also how many waveforms a thread holds at once


class SpeechFeatures(FrontEnd):
    """Turn audio files or waveforms into sequences of cepstral features.

    Each recording is mixed to mono, converted to the analysis rate, cut to the
    speech in it, and described every 10 ms by cepstra and their time derivatives.
    With the defaults, gain, a DC offset and silence around the word make next to no
    difference. A recording's features never depend on the others in the call.

    Parameters
    ----------
    kind : {"mfcc", "lpc"}, default="mfcc"
        Mel-frequency cepstra, or those of a linear predictor of order
        ``n_cepstra - 1``.
    sample_rate : float, optional
        The rate in Hz of recordings given as arrays. Files carry their own.
    n_cepstra : int, default=13
        The number of cepstra, counting c0, the loudness.
    deltas : int, default=2
        How many time derivatives to append.
    delta_width : int, default=3
        The frames on each side over which a derivative is fitted.
    trim : bool, default=True
        Whether to drop the silence, steady noise and isolated clicks before and
        after the speech. Pauses within it are kept.
    normalization : {"rasta", "j-rasta", "mean", None}, default="rasta"
        How to remove the colouring of the microphone and room. ``"rasta"``
        filters out what changes slowly in the log spectrum. ``"j-rasta"``
        does so on a scale that is linear at the level of the noise, which it takes
        from the quietest frames, so it also masks weak speech. ``"mean"``
        subtracts the recording's cepstral mean, which suits long recordings: the
        mean of one short word is much of the word. None of them changes c0.
    dynamic_range : float or None, default=48
        A floor is added to the spectrum this many dB below the loudest frame, and
        levels are measured from it. This cancels the gain and masks faint noise.
        None keeps absolute levels, with full scale at 1.
    analysis_rate : int or "auto", default="auto"
        The rate to which recordings are converted. ``"auto"`` takes the lowest
        among those given to `fit`, kept between 8 and 16 kHz; or 8 kHz if a sample
        of them holds next to nothing above the telephone band.
    band : (float, float) or "auto", default="auto"
        The frequencies analysed, in Hz. ``"auto"`` is from 100 Hz to 0.46 of the
        analysis rate.
    n_bands : int, default=20
        The number of mel filters. LPC does not use it.
    window : float, default=0.025
        The length of the Hamming window, in seconds.
    hop : float, default=0.01
        The time between frames, in seconds.
    preemphasis : float, default=0.95
        The share of each sample that is subtracted from the next.
    max_duration : float, default=60
        A recording longer than this many seconds is refused before it is decoded.
    n_jobs : int, optional
        The number of threads. None means 1 and -1 means all processors.
    verbose : int, default=0
        If positive, show a progress bar on standard error.

    Attributes
    ----------
    analysis_rate_ : int
        The rate to which recordings are converted.
    band_ : ndarray of shape (2,)
        The lowest and highest frequency analysed.

    Examples
    --------
    A tone of 0.3 s is found between two seconds of silence:

    >>> import numpy as np
    >>> from skbmm.audio import SpeechFeatures
    >>> tone = np.sin(2 * np.pi * 440 * np.arange(4800) / 16000)
    >>> SpeechFeatures(sample_rate=16000).fit_transform([np.pad(tone, 16000)])
    <Sequences: 1 sequences, 34 frames, 39 features>
    """

    def __init__(
        self,
        kind: str = "mfcc",
        *,
        sample_rate: float | None = None,
        n_cepstra: int = 13,
        deltas: int = 2,
        delta_width: int = 3,
        trim: bool = True,
        normalization: str | None = "rasta",
        dynamic_range: float | None = 48,
        analysis_rate: int | str = "auto",
        band: tuple[float, float] | str = "auto",
        n_bands: int = 20,
        window: float = 0.025,
        hop: float = 0.01,
        preemphasis: float = 0.95,
        max_duration: float = 60,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.kind = kind
        self.sample_rate = sample_rate
        self.n_cepstra = n_cepstra
        self.deltas = deltas
        self.delta_width = delta_width
        self.trim = trim
        self.normalization = normalization
        self.dynamic_range = dynamic_range
        self.analysis_rate = analysis_rate
        self.band = band
        self.n_bands = n_bands
        self.window = window
        self.hop = hop
        self.preemphasis = preemphasis
        self.max_duration = max_duration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle the analysis rate and band. At most 16 recordings are decoded.

        Parameters
        ----------
        X : list, array or Series of recordings
            Each is a path, a file object, the bytes of a file, or a waveform of shape
            (n_samples,) or (n_samples, n_channels) that holds floats or integer PCM.
        y : ignored

        Returns
        -------
        self
        """
        recordings = self._recordings(X)
        lowest = min(item.sample_rate() for item in recordings)
        self.analysis_rate_, self.band_ = self._settle(recordings, lowest)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Sequences:
        """Fit, and compute the features of each recording.

        Parameters
        ----------
        X : list, array or Series of recordings
            As in `fit`.
        y : ignored

        Returns
        -------
        Sequences
            As from `transform`.
        """
        # Opening a short file costs as much as decoding it. So assume that all have
        # the first one's rate, and start again in the rare case that it matters.
        recordings = self._recordings(X)
        assumed, band = self._settle(recordings, recordings[0].sample_rate())
        features, rates = self._extract_all(recordings, assumed, band)
        rate, band = self._settle(recordings, min(rates))
        if rate != assumed:
            features, rates = self._extract_all(recordings, rate, band)
        self.analysis_rate_, self.band_ = rate, band
        self._warn_of_low_rates(recordings, rates)
        return features

    def transform(self, X: Any) -> Sequences:
        """Compute the features of each recording.

        Parameters
        ----------
        X : list, array or Series of recordings
            As in `fit`. Their rates need not be those seen there.

        Returns
        -------
        Sequences
            For each recording, a float32 array of shape
            (n_frames, n_cepstra * (1 + deltas)), with at least one frame.
        """
        check_is_fitted(self)
        recordings = self._recordings(X)
        features, rates = self._extract_all(recordings, self.analysis_rate_, self.band_)
        self._warn_of_low_rates(recordings, rates)
        return features

    def _settle(
        self, recordings: list[Recording], lowest_rate: float
    ) -> tuple[int, np.ndarray]:
        """Return the analysis rate and the band."""
        if self.analysis_rate == "auto":
            rate = choose_rate(recordings, lowest_rate)
        else:
            rate = int(self.analysis_rate)
        band = self._band(rate)
        self._analyzer(rate, band)  # refuses settings that do not fit together
        return rate, band

    def _extract_all(
        self, recordings: list[Recording], rate: int, band: np.ndarray
    ) -> tuple[Sequences, list[float]]:
        """Return the features and the original rates."""
        cepstra: list[np.ndarray] = []
        rates: list[float] = []
        for job_cepstra, job_rates in in_jobs(
            _extract,
            (self._analyzer(rate, band), rate),
            recordings,
            _RECORDINGS_PER_JOB,
            self.n_jobs,
            "SpeechFeatures" if self.verbose else None,
        ):
            cepstra.extend(job_cepstra)
            rates.extend(job_rates)
        return append_deltas(Sequences(cepstra), self.deltas, self.delta_width), rates

    def _warn_of_low_rates(
        self, recordings: list[Recording], rates: list[float]
    ) -> None:
        lowest = int(np.argmin(rates))
        if rates[lowest] < 2 * self.band_[1]:
            warnings.warn(
                f"At {rates[lowest]:g} Hz, {recordings[lowest].name} lacks the top of "
                f"the band analysed, which reaches {self.band_[1]:g} Hz. This costs "
                f"accuracy: fit with analysis_rate={rates[lowest]:g} for such audio.",
                stacklevel=4,
            )

    def _band(self, rate: int) -> np.ndarray:
        if isinstance(self.band, str) and self.band == "auto":
            return np.array([LOWEST_FREQUENCY, USABLE_BAND * rate])
        band = np.array(self.band)
        is_pair = band.shape == (2,) and band.dtype.kind in "iuf"
        if not (is_pair and 0 <= band[0] < band[1] <= rate / 2):
            raise ValueError(
                f"band must be 'auto' or (low, high) with 0 <= low < high <= "
                f"{rate / 2:g}, half the analysis rate; got {self.band!r}."
            )
        return band.astype(float)

    def _analyzer(self, rate: int, band: np.ndarray) -> Analyzer:
        return Analyzer(
            rate,
            (band[0], band[1]),
            kind=self.kind,
            n_cepstra=self.n_cepstra,
            n_bands=self.n_bands,
            window=self.window,
            hop=self.hop,
            preemphasis=self.preemphasis,
            trim=self.trim,
            dynamic_range=self.dynamic_range,
            normalization=self.normalization,
        )

    def _check_parameters(self) -> None:
        check_option("kind", self.kind, "mfcc", "lpc")
        check_option("trim", self.trim, True, False)
        check_option(
            "normalization", self.normalization, "rasta", "j-rasta", "mean", None
        )
        check_number(
            "analysis_rate",
            self.analysis_rate,
            1000,
            MAX_RATE,
            integer=True,
            also=["auto"],
        )
        check_number("n_bands", self.n_bands, 2, 512, integer=True)
        most = self.n_bands if self.kind == "mfcc" else 512
        check_number("n_cepstra", self.n_cepstra, 1, most, integer=True)
        check_number("deltas", self.deltas, 0, 4, integer=True)
        check_number("delta_width", self.delta_width, 1, 100, integer=True)
        check_number("dynamic_range", self.dynamic_range, 1, 200, also=[None])
        check_number("window", self.window, 0.001, 1)
        check_number("hop", self.hop, 0.001, 1)
        check_number("preemphasis", self.preemphasis, 0, 1)


def _extract(
    common: tuple[Analyzer, int], recordings: list[Recording]
) -> tuple[list[np.ndarray], list[float]]:
    """Return the cepstra and original rates of one job's recordings."""
    analyzer, analysis_rate = common
    waveforms, rates = [], []
    for recording in recordings:
        samples, rate = recording.read()
        waveforms.append(resample(samples, rate, analysis_rate))
        rates.append(rate)
    return analyzer.cepstra(waveforms), rates
