"""Stock with reordering, for each product of a made-up shop. A saved state goes on the next day."""

import pickle

import numpy as np
import pandas as pd

import cumaccess as ca


def day(state: tuple, demand: int, low: int, full: int) -> tuple:
    """An order is placed when stock runs low, and arrives the next morning."""
    stock, ordered, _ = state
    stock = stock + ordered
    lost = np.maximum(demand - stock, 0)
    stock = stock - demand + lost
    return stock, np.where(stock < low, full - stock, 0), lost


products = pd.DataFrame(
    {"usual": [12, 5, 30], "low": [15, 5, 50], "full": [60, 30, 200], "opening": [40, 10, 90]},
    pd.Index(["tea", "jam", "milk"], name="product"),
)
days = pd.DataFrame({"date": pd.date_range("2024-01-01", "2024-12-31")})
sales = days.merge(products.reset_index(), how="cross")
weekly = 1 + (sales.date.dt.day_of_week >= 5)  # twice as much sells at weekends
sales["demand"] = sales.usual * weekly + sales.date.dt.day % 4

by_product = sales.cum.groupby("product")["demand"]
sales["stock"], sales["ordered"], sales["lost"] = by_product.recurrence(
    day, sales.low, sales.full, initial=(sales.opening, 0, 0)
)
for product, rows in sales.groupby("product"):
    print(f"{product}: {(rows.ordered > 0).sum()} orders, {rows.lost.sum()} sales lost")

# The same as a job that runs once a month, and keeps nothing but the accumulator.
saved = ca.Accumulator(day)
for _, rows in sales.groupby(sales.date.dt.month):
    stock, *_ = saved.update(
        (rows.demand, rows.low, rows.full), by=rows["product"], initial=(rows.opening, 0, 0)
    )
    saved = pickle.loads(pickle.dumps(saved))
print("At the year's end:", dict(zip(rows["product"][-3:], stock[-3:], strict=True)))
