"""Recurrences: a thread for each lane or, where head flags cut lanes, for each run."""
