"""Tables that were once fitted wrongly, through the command."""

import re
from pathlib import Path

import pytest

from tests.cases import faults

CAUSES = {"dots_for_thousands": "thousands", "proportions": "proportions", "index_value_pairs": "index:value"}


@pytest.mark.parametrize("case", faults("table"), ids=lambda case: case["id"])
def test_a_table_gives_its_slope_or_is_refused_by_its_cause(derivant, case):
    Path("t.txt").write_text(case["text"])
    words = ("fit", case["model"], "t.txt", *case["args"], "--json")
    run = derivant(*words)
    if case["id"] not in CAUSES:
        assert run.json["coef"][1] == pytest.approx(case["slope"], rel=1e-5)
        return
    assert case["may_decline"] and run.status == 2 and CAUSES[case["id"]] in run.err
    assert re.search("[一-鿿]{4}", derivant(*words, "--lang", "zh").err)
    # The advice leads to the right answer.
    if case["id"] == "proportions":
        run = derivant("fit", re.search(r'give "(.*?)"', run.err)[1], *words[2:])
    elif case["id"] == "dots_for_thousands":
        run = derivant(*words, "--decimal", "comma")
    else:
        return
    assert run.json["coef"][1] == pytest.approx(case["slope"], rel=1e-5)


@pytest.mark.parametrize("model", ["logistic", "lda"])
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5%", "40%", "90%"] * 20, "proportions"),
        (["0", "0.5", "1"] * 20, "proportions"),
        (["0.25", "0.75"] * 5, "proportions"),
        (["5", "15", "40", "55", "85", "90"], "measurement"),
    ],
)
def test_rates_are_not_classes(derivant, model, cells, cause):
    Path("t.csv").write_text("dose,rate\n" + "".join(f"{k * k % 7},{c}\n" for k, c in enumerate(cells)))
    run = derivant("fit", model, "t.csv")
    assert run.status == 2 and cause in run.err
    if len(cells) > 6:
        assert derivant("fit", model, "t.csv", "--categorical", "rate").status != 2
