from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecard.text.word_arrays import count_values, find_words, get_character_table


def test_find_words_gives_equal_words_equal_hashes():
    spans = find_words("Zürich—ZüRICH; ab ba_ab 東京 " + "x " * 40_000 + "zürich", get_character_table(folds_case=True))
    words = [word.lower() for word in spans.iter_words(np.arange(len(spans.hashes)))]
    assert words[:6] == ["zürich", "zürich", "ab", "ba", "ab", "東京"]
    assert len(set(zip(words, spans.hashes, strict=True))) == len(set(words)) == len(set(spans.hashes))


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.sampled_from([0, 1, 7, 1 << 31, (1 << 32) - 1])))
def test_count_values_matches_counter(values):
    indices, counts = count_values(np.array(values, np.uint32))
    expected = [(values.index(value), count) for value, count in Counter(values).most_common()]
    assert list(zip(indices, counts, strict=True)) == expected
