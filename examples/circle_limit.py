"""The anisotropic graph Laplacian tends to a differential operator (Kim 2016, Proposition 2).

Take n uniform points on the unit circle, weights w_ij = exp(−‖x_i − x_j‖² / h²), and a smooth
diffusivity q. If h shrinks slowly enough as n grows, a Taylor expansion in the angle gives

    (4 / h²) (1 / d_i) Σ_j w_ij q_ij (f_i − f_j)  →  −(q f')'.

Usage: python circle_limit.py [picture.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

SIZES = [300, 3_000, 30_000, 300_000]
PROBES = np.linspace(0, 2 * np.pi, 60)


def f(angle):
    return np.sin(angle)


def q(angle):
    return 1 + 0.8 * np.cos(angle)


def limit(angle):
    """−(q f')' for the functions above."""
    return np.sin(angle) + 0.8 * np.sin(2 * angle)


def graph_operator(n, rng):
    """The left-hand side at each probe, joined to n random points."""
    angles = rng.uniform(0, 2 * np.pi, n)
    x, f_j, q_j = np.exp(1j * angles), f(angles), q(angles)
    h = n ** (-1 / 7)  # balances the bias, of order h², against the noise, 1 / √(n h³)
    values = []
    for probe in PROBES:
        w = np.exp(-(np.abs(np.exp(1j * probe) - x) ** 2) / h**2)
        q_ij = (q(probe) + q_j) / 2
        values.append(4 / h**2 * np.average(q_ij * (f(probe) - f_j), weights=w))
    return np.array(values)


figure = Figure(figsize=(9, 3.4), layout="constrained")
curves, decay = figure.subplots(1, 2, width_ratios=[3, 2])
rng, errors = np.random.default_rng(0), []
for n, colour in zip(SIZES, ["#c6dbef", "#6baed6", "#2171b5", "#08306b"], strict=True):
    values = graph_operator(n, rng)
    errors.append(np.sqrt(np.mean((values - limit(PROBES)) ** 2)))
    curves.plot(PROBES, values, color=colour, label=f"n = {n:,}")
    print(f"n = {n:>7,}: root-mean-square error {errors[-1]:.3f}")

curves.plot(PROBES, limit(PROBES), "--", color="#d55e00", label="limit, −(q f′)′")
curves.set(xlabel="angle", title="The graph operator and its limit")
curves.legend(frameon=False)
decay.loglog(SIZES, errors, "o-", color="#08306b", label="measured")
rate = errors[0] * (np.array(SIZES) / SIZES[0]) ** (-2 / 7)
decay.loglog(SIZES, rate, ":", color="grey", label="$n^{-2/7}$")
decay.set(xlabel="points", title="Root-mean-square error")
decay.legend(frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "circle_limit.png", dpi=130)
