"""The families of states: each scores frames, gathers statistics, and updates."""
