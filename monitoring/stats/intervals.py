"""95% intervals for an SLA figure, with the document as the sampling unit.

Every metric is a ratio sum(w*y) / sum(w*x) over audited documents: for field accuracy, y is a document's
correct fields and x its scored fields. The weight w is one over the document's chance of being audited.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

TAIL = 0.025

# A small sample has often not met the rare document that fails as a whole, and then looks tighter than it
# is. A part of one is assumed when judging the spread (never the value). The part grows with the errors
# seen, counted in whole documents, because with hardly any errors Clopper-Pearson is cautious already.
UNSEEN_LEAST, UNSEEN_PER_ERROR, UNSEEN_MOST = 0.02, 0.1, 0.35


class Moments(NamedTuple):
    """Sums over audited documents. They add up across days, entry by entry."""

    documents: float = 0.0
    w: float = 0.0
    ww: float = 0.0
    y: float = 0.0  # sum of w*y
    x: float = 0.0  # sum of w*x
    yy: float = 0.0  # sum of (w*y)**2
    xy: float = 0.0  # sum of (w*x)*(w*y)
    xx: float = 0.0  # sum of (w*x)**2

    @property
    def value(self) -> float:
        return self.y / self.x

    @property
    def scatter(self) -> float:
        """Sum of squared weighted residuals: the variance of the value, times x squared."""
        return max(self.yy - 2 * self.value * self.xy + self.value**2 * self.xx, 0.0)


def moments(y: ArrayLike, x: ArrayLike, w: ArrayLike = 1.0) -> Moments:
    """Sum up one entry per document. A document with nothing scored (x = 0) is left out."""
    columns = np.array(np.broadcast_arrays(y, x, w), dtype=float).reshape(3, -1)
    y, x, w = columns[:, columns[1] > 0]
    wy, wx = w * y, w * x
    return Moments(*map(float, (len(w), w.sum(), w @ w, wy.sum(), wx.sum(), wy @ wy, wx @ wy, wx @ wx)))


def share_trials(m: Moments) -> float:
    """How many independent right-or-wrong trials would tell as much about a share as this sample does."""
    share = min(max(m.value, 0.0), 1.0)
    document = m.xx / m.x
    coin_scatter = share * (1 - share) * m.x
    unseen = min(UNSEEN_LEAST + UNSEEN_PER_ERROR * coin_scatter / document, UNSEEN_MOST)
    return m.x * (coin_scatter + unseen * document) / (m.scatter + unseen * document**2)


def mean_trials(m: Moments) -> float:
    """The same for a positive mean: one over its squared relative error."""
    # One more document that strays by the mean itself keeps a few equal values from looking certain.
    return m.y**2 / (m.scatter + (m.value * m.xx / m.x) ** 2)


def share_interval(m: Moments) -> tuple[float, float]:
    """Korn and Graubard's interval: Clopper-Pearson on the effective number of trials."""
    if m.x <= 0:
        return 0.0, 1.0
    trials = share_trials(m) * _small_sample_discount(m)
    hits = min(max(m.value, 0.0), 1.0) * trials
    low = betaincinv(hits, trials - hits + 1, TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - TAIL) if hits < trials else 1.0
    return float(low), float(high)


def mean_interval(m: Moments) -> tuple[float, float]:
    """A gamma interval, which reaches further up than down because large errors are rare."""
    if m.y <= 0:
        return 0.0, 0.0
    # Below a shape of one the upper end runs off to millions, which says no more than "unknown".
    shape = max(mean_trials(m) * _small_sample_discount(m), 1.0)
    low, high = m.value * shape / gammaincinv(shape, (1 - TAIL, TAIL))
    return float(low), float(high)


def _small_sample_discount(m: Moments) -> float:
    """The spread is itself estimated from the sample; this is Student's allowance for that."""
    return float(ndtri(TAIL) / stdtrit(max(m.documents - 1, 1), TAIL)) ** 2
