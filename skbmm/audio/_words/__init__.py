"""The recipe behind `WordRecognizer`."""
