"""The analysis behind `SpeechFeatures`."""
