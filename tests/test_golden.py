"""The script that makes the golden cases. The Rust suite compares every gradient method with them."""

import json

import numpy as np
import pytest

import golden


def numbers(value):
    if isinstance(value, dict):
        return np.concatenate([numbers(value[key]) for key in sorted(value)])
    return np.ravel(value)


@pytest.mark.parametrize("name", sorted({path.name for path in golden.FOLDER.iterdir()} | set(golden.new_cases())))
def test_the_script_gives_the_stored_values(name):
    """The cases that are not in `new_cases` came from another program, so they also check the script."""
    stored = json.loads((golden.FOLDER / name / "expected.json").read_text())
    np.testing.assert_allclose(numbers(golden.expected(golden.FOLDER / name)), numbers(stored), rtol=1e-13, atol=1e-16)
