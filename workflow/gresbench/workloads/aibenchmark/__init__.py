"""AI-Benchmark 0.1.2, by Andrey Ignatov: its tests, its score, and its files read as data."""
