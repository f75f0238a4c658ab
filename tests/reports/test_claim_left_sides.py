"""A claim's left side on the command line."""

from reports.cli import main


def test_it_stands_in_for_of_and_wrt(tmp_path):
    check = ["check", "norm2(X*w + b - y)^2", "--claim"]
    assert main([*check, "d^2J/dw^2 = 2*X'*X"]) == 0
    assert main([*check, "b^* = mean(y - X*w)", "--wrt", "w,b", "-o", str(tmp_path / "b.md")]) == 0
    assert main([*check, "dJ/db = sum(X*w + b - y)"]) == 1
    assert main([*check, "H = 2*X'*X", "--wrt", "w", "--of", "gradient"]) == 2
