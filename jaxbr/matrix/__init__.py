"""Matrix games: payoffs, energy and equilibria."""

from jaxbr.matrix.payoffs import column_payoffs, energy, expected_payoff, guarantees, row_payoffs

__all__ = ["column_payoffs", "energy", "expected_payoff", "guarantees", "row_payoffs"]
