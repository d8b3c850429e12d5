"""Matrix games: payoffs, energy and equilibria."""
