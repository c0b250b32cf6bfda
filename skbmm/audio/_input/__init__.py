"""From files and arrays to mono waveforms at one rate, their spectra and their ends."""
