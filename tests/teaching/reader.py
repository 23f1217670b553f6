"""Reads a derivation's formulas back, as a student would, so that tests can evaluate them."""

import math
import re

import numpy as np

DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "01234567890123456789-")


def from_latex(formula):
    """The formula in Unicode again, by rules that share nothing with the renderer."""
    formula = re.sub(r"\\t?frac\{(\d+)\}\{(\d+)\}", r"(\1/\2)", formula).replace(r"^{\ast}", "*")
    formula = re.sub(
        r"_\{(.*?)\}", lambda m: m[1].translate(str.maketrans("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ")), formula
    )
    formula = re.sub(
        r"\^\{(.*?)\}", lambda m: m[1].translate(str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")), formula
    )
    names = {
        "alpha": "α",
        "beta": "β",
        "xi": "ξ",
        "varphi": "φ",
        "sum": "Σ",
        "le": "≤",
        "ge": "≥",
        "times": "×",
    }
    names |= {"lVert": "‖", "rVert": "‖", "cdot": "·", "quad": " "}
    return re.sub(r"\\([a-zA-Z]+) ?", lambda m: names[m[1]], formula).replace("{-}", "-")


def value(formula, names):
    """Evaluate it. `names` holds arrays, which subscripts index from 1; "ᵢ" takes the whole array."""
    formula = formula.replace(" ", "").replace("−", "-").replace("½", "(1/2)")
    formula = formula.replace("ΣᵢΣⱼβᵢβⱼKᵢⱼ", "(β@K@β)").replace("‖w‖²", "(w@w)").replace("*", "'")
    formula = re.sub("×10([⁻⁰¹²³⁴-⁹]+)", lambda m: "e" + m[1].translate(DIGITS), formula)
    formula = re.sub(r"w·φ\(x([₀-₉]+)\)", r"s\1", formula).replace("Σᵢ", "S")
    formula = re.sub(r"(?<=[\d)₀-₉ᵢ'²])(?=[αβξwbsS(])", "*", formula)
    formula = re.sub("([αξ])([₀-₉]+|ᵢ)'", r"\1_star\2", formula).replace("ᵢ", "").replace("²", "**2")
    formula = re.sub("[₀-₉]+", lambda m: f"[{int(m[0].translate(DIGITS)) - 1}]", formula)
    return eval(formula, {"S": np.sum, "__builtins__": {}}, names)


def excesses(constraint, names):
    """For each inequality in it, left minus right as a "≤"; for an equation, left minus right."""
    found = []
    for chain in re.split(r",\s+", constraint):
        parts = re.split("([≤≥=])", chain)
        for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            excess = value(left, names) - value(right, names)
            found += np.atleast_1d(-excess if sign == "≥" else excess).tolist()
    return found


def numbers(grid):
    """A table's cells, less the row numbers."""
    return np.array(
        [[value(c.strip("$"), {}) if "$" in c else math.nan for c in row[1:]] for row in grid.rows]
    )
