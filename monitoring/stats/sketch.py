"""Daily summaries of one signal: small, repeatable and mergeable, with ties kept exactly."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import ArrayLike, NDArray

# Up to this many distinct values are counted exactly; beyond it, this many quantiles stand for them.
# With 400, PSI can be off by more than 0.01.
POINTS = 500
LONGEST_TEXT = 80
# The square of anything larger overflows, so it is counted as invalid, like infinity.
LARGEST_NUMBER = 1e150
VALUE, COUNT = np.dtype("<f8"), np.dtype("<u4")


class Sketch(Struct, array_like=True, tag=0, gc=False):
    """The spread of a signal's values. Numbers and texts are kept side by side, so no type is declared."""

    packed_values: bytes = b""
    packed_counts: bytes = b""
    numbers: int = 0
    mean: float = 0.0
    squares: float = 0.0  # summed squared distances from the mean
    texts: dict[str, int] = {}
    other_texts: int = 0  # too rare to be kept by name
    invalid: int = 0
    missing: int = 0

    @property
    def values(self) -> NDArray[np.float64]:
        return np.frombuffer(self.packed_values, VALUE)

    @property
    def counts(self) -> NDArray[np.uint32]:
        return np.frombuffer(self.packed_counts, COUNT)

    @property
    def all_texts(self) -> int:
        return sum(self.texts.values()) + self.other_texts

    @property
    def documents(self) -> int:
        return self.numbers + self.all_texts + self.invalid + self.missing

    def quantiles(self, shares: ArrayLike) -> NDArray[np.float64]:
        """The smallest values at or below which these shares of the numbers lie."""
        return self.values[np.searchsorted(self.counts.cumsum(), np.multiply(shares, self.numbers))]


class Rate(Struct, array_like=True, tag=1, gc=False):
    """How often something happened. A document may weigh more than one, by its fields or its audit weight."""

    documents: int = 0
    hits: float = 0.0
    weight: float = 0.0
    squared_weight: float = 0.0

    @classmethod
    def of(cls, hits: int, documents: int) -> "Rate":
        return cls(documents, hits, documents, documents)

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def add(self, hits: float, weight: float) -> None:
        """Count one more document."""
        self.documents += 1
        self.hits += hits
        self.weight += weight
        self.squared_weight += weight * weight


Summaries = Mapping[str, Sketch | Rate]


def of_numbers(numbers: ArrayLike | Sequence[float | None], points: int = POINTS) -> Sketch:
    """Summarise an array in which NaN or None means missing."""
    ordered = np.sort(np.asarray(numbers, dtype=VALUE))
    present = int(ordered.searchsorted(np.nan))
    low, high = ordered.searchsorted((-LARGEST_NUMBER, LARGEST_NUMBER))
    valid = ordered[low:high] + 0.0  # adding zero turns -0.0 into 0.0
    sketch = Sketch(numbers=len(valid), invalid=present - len(valid), missing=len(ordered) - present)
    if len(valid):
        # Measuring from a value that occurs keeps a constant's mean exact and its spread zero.
        middle = valid[len(valid) // 2]
        distances = valid - middle
        offset = distances.sum() / len(valid)
        distances -= offset
        sketch.mean, sketch.squares = float(middle + offset), float(np.square(distances).sum())
        last = np.append(np.flatnonzero(valid[1:] != valid[:-1]), len(valid) - 1)
        sketch.packed_values, sketch.packed_counts = _thin(valid[last], last + 1, points)
    return sketch


def of_values(values: Sequence[Any], points: int = POINTS) -> Sketch:
    """Summarise values as JSON gives them. None and the empty text are missing; true and false are texts."""
    numbers = [value for value in values if type(value) is float or type(value) is int]
    try:
        array = np.array(numbers, dtype=VALUE)
    except OverflowError:
        array = np.array([value if abs(value) < LARGEST_NUMBER else np.inf for value in numbers], dtype=VALUE)
    sketch = of_numbers(array, points)
    sketch.invalid += sketch.missing  # a NaN that was sent is a broken value, not an absent one
    sketch.missing = 0
    if len(numbers) < len(values):
        rest = Counter(value for value in values if type(value) is not float and type(value) is not int)
        sketch.missing = rest.pop(None, 0)
        _add_texts(sketch, rest.items(), points)
    return sketch


def of_codes(codes: NDArray[np.integer], texts: Sequence[Any]) -> Sketch:
    """Summarise positions in `texts`, where -1 means missing."""
    counts = np.bincount(np.add(codes, 1, dtype=np.intp))
    sketch = Sketch(missing=int(counts[0]))
    seen = np.flatnonzero(counts[1:])
    _add_texts(
        sketch, zip([texts[code] for code in seen.tolist()], counts[seen + 1].tolist(), strict=True), POINTS
    )
    return sketch


def merge(sketches: Iterable[Sketch], points: int = POINTS) -> Sketch:
    parts = list(sketches)
    if len(parts) == 1 and max(len(parts[0].values), len(parts[0].texts)) <= points:
        return parts[0]
    merged = Sketch(
        numbers=sum(part.numbers for part in parts),
        other_texts=sum(part.other_texts for part in parts),
        invalid=sum(part.invalid for part in parts),
        missing=sum(part.missing for part in parts),
    )
    if merged.numbers:
        merged.mean, merged.squares = pooled_moments(parts)
        values, counts = points_of(parts)
        distinct, codes = np.unique(values, return_inverse=True)
        ends = np.bincount(codes, counts).cumsum().astype(np.int64)
        merged.packed_values, merged.packed_counts = _thin(distinct, ends, points)
    _add_texts(merged, (item for part in parts for item in part.texts.items()), points)
    return merged


def points_of(sketches: Sequence[Sketch]) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
    """The values and counts of many sketches, end to end."""
    return (
        np.frombuffer(b"".join([sketch.packed_values for sketch in sketches]), VALUE),
        np.frombuffer(b"".join([sketch.packed_counts for sketch in sketches]), COUNT),
    )


def pooled_moments(sketches: Iterable[Sketch]) -> tuple[float, float]:
    """The exact mean and summed squared distances of all the numbers together."""
    count, mean, squares = 0, 0.0, 0.0
    for sketch in sketches:
        if sketch.numbers:
            count += sketch.numbers
            gap, share = sketch.mean - mean, sketch.numbers / count
            mean += gap * share
            squares += sketch.squares + gap * gap * share * (count - sketch.numbers)
    return mean, squares


def text_of(value: str | bool | float) -> str:
    """The name under which a value is counted as a category."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return f"{value:.15g}"
    if len(value) > LONGEST_TEXT:
        return f"{value[: LONGEST_TEXT - 10]}… {zlib.crc32(value.encode()):08x}"
    return value


def pack(summaries: Summaries) -> bytes:
    return msgspec.msgpack.encode(summaries, order="sorted")


def unpack(packed: bytes | memoryview, names: Collection[str] | None = None) -> dict[str, Sketch | Rate]:
    """The summaries in `packed`, or only those named."""
    if names is None:
        return _ALL.decode(packed)
    return {name: _ONE.decode(raw) for name, raw in _UNREAD.decode(packed).items() if name in names}


_ALL = msgspec.msgpack.Decoder(dict[str, Sketch | Rate])
_ONE = msgspec.msgpack.Decoder(Sketch | Rate)
_UNREAD = msgspec.msgpack.Decoder(dict[str, msgspec.Raw])


def _thin(values: NDArray[np.float64], ends: NDArray[np.int64], points: int) -> tuple[bytes, bytes]:
    """Pack distinct, ordered values with their running counts, as about `points` runs if there are more.

    A run is stood for by its median. A value as common as a run, the least and the greatest stay exact.
    """
    if len(values) > points:
        total = ends[-1]
        cuts = ends.searchsorted(np.arange(1, points) * total // points)
        tied = cuts[(ends[cuts] - ends[cuts - 1]) * points >= total]
        is_end = np.zeros(len(ends), dtype=bool)
        is_end[cuts] = is_end[tied - 1] = is_end[0] = is_end[-2:] = True
        run_ends = ends[is_end]
        middles = (run_ends + np.append(0, run_ends[:-1]) + 1) // 2
        values, ends = values[ends.searchsorted(middles)], run_ends
    counts = ends.astype(COUNT)
    counts[1:] -= counts[:-1].copy()
    return values.tobytes(), counts.tobytes()


def _add_texts(sketch: Sketch, counted: Iterable[tuple[Any, int]], points: int) -> None:
    texts: dict[str, int] = {}
    for value, count in counted:
        text = text_of(value)
        texts[text] = texts.get(text, 0) + count
    sketch.missing += texts.pop("", 0)
    if len(texts) > points:
        # Dropping all that tie with the first one left out favours no text for its spelling.
        too_rare = sorted(texts.values())[-points - 1]
        sketch.other_texts += sum(count for count in texts.values() if count <= too_rare)
        texts = {text: count for text, count in texts.items() if count > too_rare}
    sketch.texts = dict(sorted(texts.items()))
