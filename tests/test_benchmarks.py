"""The benchmarks read a user's files as they come, or refuse them."""

import pandas as pd
import pytest

from benchmarks.common import read_table

FRAME = pd.DataFrame({"a": [0.5, 1.5], "b": [True, False], "label": ["up", "down"]})


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz"])
def test_any_usual_separator(tmp_path, separator, name):
    FRAME.to_csv(tmp_path / name, sep=separator, index=False)
    assert read_table(tmp_path / name).to_dict("list") == FRAME.to_dict("list")


def test_a_file_that_does_not_parse_is_refused(tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    with pytest.raises(ValueError, match=r"does not parse.*\['a'\]"):
        read_table(tmp_path / "rows.csv")
