"""The default learner: a pool of rival hypotheses on what a trade makes before costs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bot.learning.learner import check_features, label_weight, saved_array, usable_r
from bot.learning.scaling import RobustScale
from bot.market.bars import Floats


class Rung(NamedTuple):
    """A size of edge to expect, in deviations of a trade's result, and the first belief in it."""

    feature: float  # the effect of one deviation of each feature
    mean: float  # the mean of all trades
    share: float


LADDER = (
    Rung(0.0, 0.0, 0.22),
    Rung(0.0, 0.15, 0.035),
    Rung(0.03, 0.015, 0.165),
    Rung(0.075, 0.03, 0.08),
    Rung(0.225, 0.18, 0.5),
)
FIRST_BELIEF = 0.2  # in an edge, as it is reported
_LADDER_BELIEF = sum(rung.share for rung in LADDER if rung.feature)
_DOUBT = _LADDER_BELIEF / (1 - _LADDER_BELIEF) * (1 - FIRST_BELIEF) / FIRST_BELIEF
POOL = 10
RENEW_EVERY = 10
RECENT_LABELS = 100
CHANGE_PER_LABEL = 0.0006  # the chance that the effects have just changed, but not their size
NEW_SIZE_PER_LABEL = 0.0001  # the chance that an edge has just come or gone
_CHANGE_OF_MEAN = 0.35  # a changed mean's variance, as a share of the features' squared effects
_LARGEST_FEATURE, _SETTLED_AFTER = 3.0, 4
# In deviations of the results: how much of one is learned at once, and how much of a win at all.
_AT_ONCE, _WILD = 3.0, 10.0
_FIRST_NOISE_LABELS = 5  # what the first guess at that deviation, 1 R, counts for
_SURE = 1 - 1e-12  # a whole win, but for rounding
# As arrays, since numpy would convert a float anew for every label.
_ONE, _FOUR, _HALF_PI = map(np.array, (1.0, 4.0, math.pi / 2))


class BayesLearner:
    """Learns the result in R before costs, as a linear function of features in any units.

    Each hypothesis is a Kalman filter over the weights and the mean, and is trusted by how well
    it has predicted. They start on the `LADDER`. Every ten labels, fresh ones replace the two
    weakest, in case the market has changed.

    >>> learner = BayesLearner(size=1)
    >>> for trend in [900, 100] * 40:
    ...     learner.learn([trend], r=1.0 if trend > 500 else -1.0)
    >>> learner.expected_r([900]) > 0.7 > -0.7 > learner.expected_r([100])
    True
    """

    _first_mean = 0.0  # the score of a trade that makes nothing
    _prior_unit = 1.0  # the variance of one result, in the units of the covariances
    _instalment = 1 / 30  # the share of what is owed that each result takes

    def __init__(self, size: int) -> None:
        self._size, self._scale = size, RobustScale(size, _LARGEST_FEATURE, _SETTLED_AFTER)
        self._arguments: tuple[float, ...] = (size,)
        self._start(sees=np.ones((1, size + 1)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy and pickle it by its state, as its arrays are views of one another."""
        return type(self), self._arguments, self.state()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.restore(state)

    def add_blind_copies(self) -> None:
        """Start again beside a copy of the pool for each feature, which is blind to that feature.

        They learn in step at little extra cost, and are only for `expected_r_each` to answer with.
        """
        self._start(sees=1 - np.eye(self._size + 1, k=-1))

    def _start(self, sees: Floats) -> None:
        """`sees` has a row for each copy, with 0 for a feature that it may give no weight."""
        size, copies = self._size + 1, len(sees)
        self._labels, self._since_renewal, self._renewals = 0, 0.0, 0
        self._usual_overlap = 0.0
        self._noise, self._owed = 1.0, 0.0  # the mean squared result; R still to be learned
        self._copy_of = np.eye(copies).repeat(POOL, axis=0)  # multiplying by it sums each copy
        self._same_copy = self._copy_of @ self._copy_of.T
        self._shares = np.zeros(copies * POOL)  # a place not yet used has no share
        self._born = np.zeros(copies * POOL)  # the count of labels when each hypothesis entered
        # Covariances and means lie in one block, so that one product or step serves them all.
        self._moments = np.zeros((size, size + 1, copies * POOL))
        self._weight_rows, self._flat = self._moments[:, -1], self._moments.reshape(size, -1)
        self._entries = self._moments.reshape(-1, copies * POOL)
        self._each_row, self._each_column = np.indices((size, size + 1)).reshape(2, -1)
        self._each_place = np.indices((size + 1, copies * POOL))[1]
        self._own_rows, self._own_shares = self._weight_rows[:, :POOL], self._shares[:POOL]
        # For the label in hand: each hypothesis's covariances with its score, then that score.
        self._columns = columns = np.zeros((size + 1, copies * POOL))
        self._flat_columns, self._with_score, self._scores = (
            columns.ravel(),
            columns[:-1],
            columns[-1],
        )
        self._priors = [[self._prior(rung, row) for row in sees] for rung in LADDER]
        self._certain = self._prior(Rung(0.0, 0.0, 0.0), sees[0])
        for place, rung in enumerate(LADDER):
            self._entries[:, place::POOL] = np.transpose(self._priors[place])
            self._shares[place::POOL] = rung.share
        self._mixed: list[float] | None = None  # the pool's weights and mean, once worked out

    def _prior(self, rung: Rung, sees: Floats) -> Floats:
        """Return a fresh hypothesis, as a column of `_entries`."""
        variances = np.square([rung.feature] * self._size + [rung.mean]) * self._prior_unit * sees
        return np.column_stack(
            [np.diag(variances), [0.0] * self._size + [self._first_mean]]
        ).ravel()

    def expected_r(self, features: Sequence[float]) -> float:
        """Return what to expect before costs, changing nothing."""
        check_features(features, self._size)
        mixed = self._mixed or self._mix()
        return self._in_r(self._scale.weighted_sum(features, mixed) + mixed[-1])

    def expected_r_each(self, features: Sequence[float]) -> list[float]:
        """Return the pool's answer, then each blind copy's."""
        x = np.array([*self._scale.scores(features), 1.0])
        scores = (x.dot(self._weight_rows) * self._shares).dot(self._copy_of)
        return [*map(self._in_r, scores.tolist())]

    def learn(self, features: Sequence[float], r: float, overlap: int = 0) -> None:
        """Take in a result before costs. It counts for less if it overlapped other trades."""
        check_features(features, self._size)
        r = self._tamed(usable_r(r))
        self._usual_overlap += (overlap - self._usual_overlap) / (self._labels + 1)
        weight = label_weight(overlap, self._usual_overlap)
        scores = self._scale.add(features)
        scores.append(1.0)
        x, shares = np.array(scores), self._shares
        x.dot(self._flat, self._flat_columns)
        likelihood, error, narrowing = self._fit(self._scores, x.dot(self._with_score), r, weight)
        shares *= likelihood
        shares /= shares.dot(self._same_copy)
        # At this size, `take` is quicker than broadcasting.
        change = self._columns * narrowing.take(self._each_place)
        change[-1] = error
        change = change.take(self._each_column, 0)
        change *= self._columns.take(self._each_row, 0)
        np.subtract(self._entries, change, self._entries)
        self._labels += 1
        self._since_renewal += weight
        if self._since_renewal >= RENEW_EVERY:
            self._renew()
        self._mixed = None

    def _tamed(self, r: float) -> float:
        """Return what to learn now of a result. The rest is added to the results that follow.

        So a rare big win counts in the mean, but is not taken for a changed market. A loss counts
        in full however wild it is, as it may be what pays for all of a strategy's small wins.
        """
        wild = _WILD * math.sqrt(self._noise)
        r = wild if r > wild else r
        self._noise += (r * r - self._noise) / (self._labels + 1 + _FIRST_NOISE_LABELS)
        (low, high), due = self._range(), r + self._owed * self._instalment
        now = high if due > high else low if due < low else due
        owed = self._owed + r - now
        self._owed = wild if owed > wild else owed
        return now

    def _range(self) -> tuple[float, float]:
        most = _AT_ONCE * math.sqrt(self._noise)
        return -most, most

    def _in_r(self, score: float) -> float:
        return score

    def _fit(
        self, score: Floats, variance: Floats, r: float, weight: float
    ) -> tuple[Floats, Floats, Floats]:
        """Return how well each hypothesis foresaw `r`, and by how much to move and narrow it."""
        miss, precision = score - r, np.reciprocal(variance + 1 / weight)
        error = miss * precision
        return np.sqrt(precision) * np.exp(miss * error * (-0.5 / self._noise)), error, precision

    @property
    def _score_noise(self) -> float:
        """What turns a covariance into a variance of scores. Here they count in results' noise."""
        return self._noise

    def _renew(self) -> None:
        """Admit one hypothesis that the effects have changed, and one from the ladder's next rung.

        After a change, each feature is expected to matter about as much as it did, either way.
        """
        rung = self._renewals % len(LADDER)
        self._renewals += 1
        self._since_renewal -= RENEW_EVERY
        noise, entries = self._score_noise, self._entries
        for copy, prior in enumerate(self._priors[rung]):
            first = copy * POOL
            shares = self._shares[first : first + POOL]
            *weights, mean = self._weight_rows[:, first : first + POOL].dot(shares).tolist()
            sizes = [weight * weight / noise for weight in weights]
            sizes.append((mean - self._first_mean) ** 2 / noise + _CHANGE_OF_MEAN * sum(sizes))
            given = shares.tolist()
            changed, resized, *_ = sorted(range(POOL), key=given.__getitem__)
            entries[:, first + changed], entries[:, first + resized] = self._certain, prior
            entries[:: self._size + 3, first + changed] = sizes  # its variances
            given[changed] = RENEW_EVERY * CHANGE_PER_LABEL
            given[resized] = RENEW_EVERY * NEW_SIZE_PER_LABEL * len(LADDER) * LADDER[rung].share
            total = sum(given)
            shares[:] = [share / total for share in given]
            self._born[first + changed] = self._born[first + resized] = self._labels

    def _mix(self) -> list[float]:
        mixed: list[float] = self._own_rows.dot(self._own_shares).tolist()
        self._mixed = mixed
        return mixed

    @property
    def weights(self) -> list[float]:
        """The effect of one deviation of each feature."""
        return self._mix()[:-1]

    @property
    def _variances(self) -> Floats:
        """Each hypothesis's variance of each weight, and of the mean."""
        return self._moments[:, :-1].diagonal()

    @property
    def learning_rate(self) -> float:
        """The mean posterior variance, which plays the part of a gradient step's rate."""
        return float(self._shares.dot(self._variances).mean())

    @property
    def edge_probability(self) -> float:
        """The belief that the features bear on the result at all. It says nothing of profit.

        It starts from `FIRST_BELIEF`. The ladder's own shares are more hopeful than that, so
        that a large edge is learned quickly, and they are no evidence.
        """
        has_edge = self._variances[:, :-1].any(axis=1)
        shares = self._shares * np.where(~has_edge & (self._born == 0), _DOUBT, 1.0)
        return min(float(shares[has_edge].sum() / shares.sum()), 1.0)

    @property
    def change_probability(self) -> float:
        """The belief that the market changed within the last `RECENT_LABELS` labels."""
        recent = (self._born > 0) & (self._born >= self._labels - RECENT_LABELS)
        return min(float(self._shares[recent].sum()), 1.0)

    def state(self) -> dict[str, Any]:
        return self._scale.state() | {
            "labels": self._labels,
            "since_renewal": self._since_renewal,
            "renewals": self._renewals,
            "noise": self._noise,
            "owed": self._owed,
            "usual_overlap": self._usual_overlap,
            "shares": self._shares.tolist(),
            "born": self._born.astype(int).tolist(),
            "means": self._weight_rows.T.tolist(),
            "covariances": self._moments[:, :-1].T.tolist(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        size = self._size + 1
        labels, since_renewal, renewals, noise, owed, usual_overlap = (
            float(saved_array(state, key, (), largest=math.inf))
            for key in ("labels", "since_renewal", "renewals", "noise", "owed", "usual_overlap")
        )
        shares = saved_array(state, "shares", (POOL,))
        born = saved_array(state, "born", (POOL,), largest=math.inf)
        means = saved_array(state, "means", (POOL, size))
        covariances = saved_array(state, "covariances", (POOL, size, size), largest=1e12)
        if shares.min() < 0 or not math.isclose(shares.sum(), 1):
            raise ValueError("'shares' are not probabilities")
        if born.min() < 0 or born.max() > labels:
            raise ValueError("'born' does not fit 'labels'")
        if noise <= 0 or min(renewals, since_renewal, usual_overlap) < 0:
            raise ValueError("'noise', 'renewals', 'since_renewal' or 'usual_overlap' is too low")
        if np.linalg.eigvalsh(covariances).min() < -1e-9:
            raise ValueError("'covariances' hold a negative variance")
        self._scale.restore(state)
        self._usual_overlap = usual_overlap
        self._labels, self._since_renewal, self._renewals = (
            int(labels),
            since_renewal,
            int(renewals),
        )
        self._noise, self._owed, self._shares[:], self._born = noise, owed, shares, born
        self._weight_rows[:], self._moments[:, :-1], self._mixed = means.T, covariances.T, None


class BracketLearner(BayesLearner):
    """The same pool for a fixed stop and target, between which the expected result must lie.

    `base_rate` is stop / (stop + target). Scores and weights are log-odds of reaching the target.

    >>> learner = BracketLearner(size=1, base_rate=0.375)
    >>> for trend in [900, 100] * 200:
    ...     learner.learn([trend], r=5 / 3 if trend > 500 else -1.0)
    >>> -1 < learner.expected_r([-5000]) < -0.99
    True
    """

    _instalment = 1 / 10  # as only a win has room for what a loss left over

    def __init__(self, size: int, base_rate: float) -> None:
        self._base_rate, self._first_mean = base_rate, math.log(base_rate / (1 - base_rate))
        self._prior_unit = 1 / (base_rate * (1 - base_rate))
        super().__init__(size)
        self._arguments, self._noise = (size, base_rate), (1 - base_rate) / base_rate
        # A label's own numbers are put here, as numpy is slow to convert a float.
        self._numbers = np.zeros(4)
        self._each_number = [self._numbers[place, ...] for place in range(4)]

    def _range(self) -> tuple[float, float]:
        return -1.0, 1 / self._base_rate - 1

    def _in_r(self, score: float) -> float:
        return (0.5 + 0.5 * math.tanh(score / 2)) / self._base_rate - 1

    def _fit(
        self, score: Floats, variance: Floats, r: float, weight: float
    ) -> tuple[Floats, Floats, Floats]:
        """A score's variance widens the logistic curve, by the usual probit approximation."""
        won = (1 + r) * self._base_rate  # the share of a win that `r` amounts to
        won = 1.0 if won > _SURE else won
        put, (counted, wins, losses, twice_won) = self._numbers, self._each_number
        put[0], put[1], put[2], put[3] = weight, weight * won, weight - weight * won, 2 * won
        width = np.sqrt(_FOUR + _HALF_PI * variance)
        lean, step = np.tanh(score / width), counted / width
        win, loss = _ONE + lean, _ONE - lean  # twice their probabilities
        likelihood = win**wins if won == 1 else win**wins * loss**losses
        return likelihood, (win - twice_won) * step, win * loss * step / width

    @property
    def _score_noise(self) -> float:
        return 1.0
