"""Exact values: of a strategy profile, of a best reply, and of the game."""
