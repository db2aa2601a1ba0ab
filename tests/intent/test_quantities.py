from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_accelerators.intent.quantities import about, format_size, parse_cpus, parse_share, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("10GB", 10**10),
        (" 10 gb ", 10**10),
        ("10\N{NO-BREAK SPACE}G", 10**10),
        ("10GiB", 10 * 2**30),
        ("10Gi", 10 * 2**30),
        ("1.5gib", 3 * 2**29),
        ("4TiB", 2**42),
    ],
)
def test_sizes_keep_decimal_and_binary_apart(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("value", [10, "10", 10.5])
def test_a_bare_number_is_refused_with_both_spellings(value):
    with pytest.raises(ValueError, match=r"GB \(decimal\) or .*GiB \(binary\)"):
        parse_size(value)


@pytest.mark.parametrize("value", ["1,5GB", "-1GB", "0GB", "ten", "1e3GB", "9999PB", "9" * 5000 + "GB", [1]])
def test_what_is_not_a_size_is_refused(value):
    with pytest.raises(ValueError, match=r"not a size|should be a size, and is a list|more than 0"):
        parse_size(value)


@given(st.integers(1, 2**53))
def test_a_formatted_size_reads_back_exactly(size):
    assert parse_size(format_size(size)) == size


@given(st.integers(10**6, 10**13))
def test_a_size_shown_for_reading_is_never_more_than_there_is(size):
    assert parse_size(about(size)) <= size


@pytest.mark.parametrize("value", [0.25, "0.25", ".25", "25%", "25 %", "1/4", "2 / 8", Fraction(1, 4)])
def test_shares_are_exact(value):
    assert parse_share(value) == Fraction(1, 4)


@pytest.mark.parametrize("value", [0, 25, "101%", "1/0", "8/7", "nan", True])
def test_a_share_is_above_nothing_and_at_most_one_gpu(value):
    with pytest.raises(ValueError, match="not a share"):
        parse_share(value)


@pytest.mark.parametrize(("value", "cpus"), [(2, 2), ("500m", 0.5), (0.1 + 0.2, 0.3), ("0.0001", 0.001)])
def test_cpus_are_whole_millicpus(value, cpus):
    assert parse_cpus(value) == cpus
