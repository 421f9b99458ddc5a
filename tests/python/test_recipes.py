"""Each Python block of the recipes asserts that pandas gives what the Rust block before it does."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
PAIRS = re.findall(r"```rust\n([^`]*)```\s*```python\n([^`]*)```", PAGE)


def test_the_page_has_them():
    assert len(PAIRS) == PAGE.count("```python") > 0


@pytest.mark.parametrize(("rust", "python"), PAIRS, ids=range(len(PAIRS)))
def test_pandas_gives_the_numbers_that_rust_asserts(rust, python):
    def numbers(text):
        return [float(word) for word in re.findall(r"NaN|NAN|-?\d+\.\d+", text)]

    given = numbers(re.search(r"let x = (.*)", rust)[1])
    expected = numbers(re.search(r"assert_eq!(.*)", rust)[1])
    found = eval(python, {"pd": pd, "x": pd.Series(given)})
    np.testing.assert_array_equal(np.asarray(found), expected)
