import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.stats.matching import Result, accepted_by, parse_rule

RULES = [
    {"match": "text"},
    {"match": "exact"},
    {"match": "number", "tolerance": 1e6},
    {"match": "number", "decimal_mark": ","},
    {"match": "money", "tolerance": 1e6},
    {"match": "money", "decimal_mark": ","},
    {"match": "date", "order": "dmy"},
    {"match": "date", "order": "mdy"},
    {"match": "fuzzy", "threshold": 0.5},
]
values = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
values |= st.text(max_size=12) | st.text("0123456789.,-/ $e()", max_size=12)


@pytest.mark.parametrize(
    ("rule", "predicted", "true", "same"),
    [
        ("text", "ACME  Straße", " acme strasse", True),
        ("text", "１２３", "123", True),
        ("text", "007", "7", False),
        ("text", "118.0", "118.00", False),
        ("text", 118, "118.00", True),
        ("text", "118.00", 118, True),
        ("text", 0.1, "0.10", True),
        ("text", 9007199254740993, "9007199254740992", False),
        ("text", True, "TRUE", True),
        ("text", True, 1, False),
        ("exact", "Acme", "acme", False),
        ("exact", "Acme", "Acme", True),
        ("number", "1,234.50", "1234.5", True),
        ("number", "1.234,50", "1 234.5", True),
        ("number", "1,23,456", "123456", True),
        ("number", "1,000", "1000", True),
        ("number", "1.000", "1000", False),
        ("number", "0,500", "500", False),
        ("number", "(5)", "-5", True),
        ("number", "n/a", "N/A", True),
        ({"match": "number", "decimal_mark": ","}, "1.000", "1000", True),
        ({"match": "number", "decimal_mark": ","}, "1,000", "1", True),
        ({"match": "number", "tolerance": 0.01}, "10.01", "10.00", True),
        ({"match": "number", "tolerance": 0.01}, "10.02", "10.00", False),
        ("money", "$1,118.00", "1118", True),
        ("money", "RM 8.20", "8.2", True),
        ("money", "118,00 €", "EUR 118.00", True),
        ("money", "$5", "€5", False),
        ("money", "-$5.00", "5.00", False),
        ({"match": "date", "order": "dmy"}, "01/02/2026", "1 Feb 2026", True),
        ({"match": "date", "order": "dmy"}, "01/02/26", "2026-02-01", True),
        ({"match": "date", "order": "dmy"}, "01/02/2026", "2026-01-02", False),
        ({"match": "date", "order": "dmy"}, "12/25/2026", "25/12/2026", False),
        ({"match": "date", "order": "dmy"}, "Feb 2026", "1 Feb 2026", False),
        ({"match": "date", "order": "mdy"}, "01/02/2026", "2026-01-02", True),
        ("fuzzy", "Acme Industries Ltd.", "Acme Industries Ltd", True),
        ("fuzzy", "Acme Industries, unit 12", "Acme Industries, unit 13", False),
        ("fuzzy", "Acme", "Apex", False),
    ],
)
def test_rules(rule, predicted, true, same):
    assert parse_rule({"match": rule} if isinstance(rule, str) else rule).same(predicted, true) is same


@pytest.mark.parametrize("spec", RULES, ids=str)
def test_no_rule_excuses_a_lost_point_or_sign(spec):
    pairs = [
        ("10.00", "1000"),
        ("10,00", "1000"),
        ("-5", "5"),
        (-5, 5),
        ("Total -5", "Total 5"),
        ("$10.00", "$1000"),
    ]
    assert {parse_rule(spec).judge(*pair) for pair in pairs} == {Result.WRONG}


@given(st.sampled_from(RULES), values, values)
def test_any_value_equals_itself_and_nothing_crashes(spec, a, b):
    rule = parse_rule(spec)
    assert rule.judge(a, a) in (Result.CORRECT, Result.ABSENT)
    assert rule.judge(a, b) in Result


def test_the_five_results():
    judge = parse_rule({"match": "text"}).judge
    pairs = [("a", "a"), ("a", "b"), (None, "a"), ("a", None), (" ", None)]
    assert [judge(*pair) for pair in pairs] == list(Result)
    assert judge(0, None) is judge(False, None) is Result.INVENTED


def test_a_date_rule_needs_its_order():
    with pytest.raises(msgspec.ValidationError, match="order"):
        parse_rule({"match": "date"})


def test_names_the_rule_that_would_accept_a_format_difference():
    pairs = [("1,000.00", "1000"), ("$5", "5.00"), ("1 Feb 2026", "2026-02-01"), ("5", "6")]
    assert [accepted_by(*pair) for pair in pairs] == ["number", "money", "date", ""]
