"""How a market's results in R relate to its labels and to a probability of winning."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Payoff:
    """`base_rate` is stop / (stop + target): the win rate that breaks even before costs."""

    base_rate: float = 0.375
    required_r: float = 0.0  # what a trade must make for `cost_adjusted` to call it a win
    is_own_trade: bool = True  # not so for `triple_barrier`, whose label is all that is known

    def probability(self, expected_r: float, break_even: float) -> float:
        """Return the win rate at which a bracket earns `expected_r`, kept off 0 and 1.

        It passes `break_even` just where the expected result passes what is required.

        >>> Payoff().probability(0.0, break_even=0.375), Payoff().probability(1.0, break_even=0.375)
        (0.375, 0.75)
        """
        rate = break_even + self.base_rate * (expected_r - self.required_r)
        least, most = self.base_rate / 100, 1 - (1 - self.base_rate) / 100
        return least if rate < least else most if rate > most else rate

    def expected_r(self, probability: float, break_even: float) -> float:
        """Return what a trade makes after costs if it wins this often."""
        return (probability - break_even) / self.base_rate + self.required_r

    def result(self, label: float, r: float, break_even: float) -> float:
        """Return what the trade that a label describes made after costs, in R."""
        return r if self.is_own_trade else (label - break_even) / self.base_rate
