"""The selection study's part of a report: its figures, as tables and sentences."""
