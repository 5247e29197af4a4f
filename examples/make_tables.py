"""Writes the synthetic tables that the guides use: python examples/make_tables.py [FOLDER]

No row describes a real person. The seeds are fixed, so each run writes the same files.
"""

import csv
import sys
from pathlib import Path

import numpy as np


def with_gaps(values, missing):
    return np.where(missing, "", values.astype(str))


def happens(rng, log_odds):
    return rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def loans(seed, n, first_id, year, strain=0.0):
    """Loans that were granted in one year. Under `strain`, applicants carry more debt."""
    rng = np.random.default_rng(seed)
    jobs = ["salaried", "self-employed", "contract", "retired"]
    employment = rng.choice(jobs, n, p=[0.6, 0.17, 0.13, 0.1])
    purpose = rng.choice(["car", "home", "debt", "education", "business"], n)
    income = rng.lognormal(10.7, 0.45, n).round(-2).astype(int)
    debt_ratio = rng.beta(2.2 + strain, 5, n).round(2)
    late_payments = rng.poisson(0.15 + 0.6 * debt_ratio)
    score = (rng.normal(700, 55, n) - 22 * late_payments).clip(300, 850).astype(int)
    no_history = rng.random(n) < 0.06
    log_odds = (
        -4.2
        + np.where(no_history, 1.3, 1.5 * (score < 620) + 0.7 * (score < 680))
        + 1.4 * (debt_ratio > 0.45)
        + 1.0 * (late_payments >= 2)
        + 0.9 * np.isin(employment, ["self-employed", "contract"])
    )
    return {
        "loan_id": [f"L{number:06}" for number in range(first_id, first_id + n)],
        "applied": np.datetime64(f"{year}-01-01") + np.sort(rng.integers(0, 365, n)),
        "purpose": purpose,
        "employment": employment,
        "income": with_gaps(income, rng.random(n) < 0.04),
        "amount": (income * rng.uniform(0.05, 0.5, n)).round(-2).astype(int),
        "debt_ratio": debt_ratio,
        "credit_score": with_gaps(score, no_history),
        "late_payments": late_payments,
        "outcome": np.where(happens(rng, log_odds), "bad", "good"),
    }


def customers(seed, n, first_id, month):
    """A phone company's customers at the start of a month, and whether each left during it."""
    rng = np.random.default_rng(seed)
    contract = rng.choice(["monthly", "one year", "two years"], n, p=[0.52, 0.26, 0.22])
    tenure = (rng.gamma(1.5, np.where(contract == "monthly", 12, 22)) + 1).clip(1, 96).astype(int)
    internet = rng.choice(["fibre", "DSL", "none"], n, p=[0.45, 0.35, 0.2])
    charge = 20 + 50 * (internet == "fibre") + 28 * (internet == "DSL") + rng.gamma(2, 6, n)
    calls = rng.poisson(np.where(internet == "fibre", 1.3, 0.8))
    satisfaction = (rng.normal(7.6, 1.6, n) - 0.5 * calls).round().clip(1, 10).astype(int)
    log_odds = (
        -3.6
        + (contract == "monthly") * (1.3 + 1.3 * (tenure <= 12) + 0.8 * (internet == "fibre"))
        + 1.5 * (calls >= 3)
        + 0.6 * (satisfaction <= 5)
    )
    return {
        "customer_id": [f"{number:07}" for number in range(first_id, first_id + n)],
        "month": np.full(n, np.datetime64(f"{month}-01")),
        "region": rng.choice(["North", "South", "East", "West"], n),
        "contract": contract,
        "tenure": tenure,
        "internet": internet,
        "monthly_charge": charge.round(2),
        "support_calls": calls,
        "satisfaction": with_gaps(satisfaction, rng.random(n) < 0.3),
        "churned": np.where(happens(rng, log_odds), "yes", "no"),
    }


def main(folder="."):
    next_month = customers(4, 5000, 7001, "2025-06")
    del next_month["churned"]
    tables = {
        "loans_2023.csv": loans(1, 12_000, 1, 2023),
        "loans_2024.csv": loans(2, 6000, 12_001, 2024, strain=0.4),
        "customers_may.csv": customers(3, 7000, 1, "2025-05"),
        "customers_june.csv": next_month,
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        with Path(folder, name).open("w", newline="", encoding="utf-8") as file:
            rows = zip(*columns.values(), strict=True)
            csv.writer(file, lineterminator="\n").writerows([columns, *rows])


if __name__ == "__main__":
    main(*sys.argv[1:2])
