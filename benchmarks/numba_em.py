"""The yardstick: EML for model `q` with two arms, hand-derived and compiled by Numba.

It runs in parallel over subjects, warm-starts every E-step from the stored derivatives, accelerates the outer
loop by SQUAREM, and searches from several starts once more when the population has settled.
"""

import math

import numpy as np
from numba import njit, prange

FAST = {"fastmath": {"contract", "arcp", "reassoc", "nsz", "afn"}, "error_model": "numpy"}
STARTS = np.array([[0.0, 0.0], [1.5, -1.5], [-1.5, 1.5], [1.5, 1.5], [-1.5, -1.5]])


@njit(inline="always", **FAST)
def one_pass(x1, x2, choice, reward):
    """The log-likelihood, its gradient and its Hessian, by the tutorial's recursions."""
    beta, alpha = math.exp(x1), 1 / (1 + math.exp(-x2))
    j, keep = alpha * (1 - alpha), 1 - alpha
    bend = j * (1 - 2 * alpha)
    va = vb = da = db = ea = eb = 0.0  # V and its two derivatives in x2, for each arm
    value = g1 = g2 = h11 = h12 = h22 = 0.0
    product = 1.0
    for t in range(len(choice)):
        first = 1.0 - choice[t]
        second, sign = 1 - first, 2 * first - 1
        gap, gap2, gap22 = sign * (va - vb), sign * (da - db), sign * (ea - eb)
        small = math.exp(-abs(gap))
        top = 1 / (1 + small)
        miss = small * top if gap > 0 else top
        spread = small * top * top
        value += min(gap, 0.0)
        product *= top
        if t & 511 == 511:
            value, product = value + math.log(product), 1.0
        g1, g2 = g1 + miss * gap, g2 + miss * gap2
        h11 += (miss - spread * gap) * gap
        h12 += (miss - spread * gap) * gap2
        h22 += miss * gap22 - spread * gap2 * gap2
        error_a, error_b = beta * reward[t] - va, beta * reward[t] - vb
        ea += first * (bend * error_a - alpha * ea - 2 * j * da)
        eb += second * (bend * error_b - alpha * eb - 2 * j * db)
        da += first * (j * error_a + (keep - 1) * da)
        db += second * (j * error_b + (keep - 1) * db)
        va, vb = va + first * alpha * error_a, vb + second * alpha * error_b
    return x1, x2, value + math.log(product), g1, g2, h11, h12, h22


@njit(inline="always", **FAST)
def height(at, prior):
    return at[2] - 0.5 * ((at[0] - prior[0]) / prior[2]) ** 2 - 0.5 * ((at[1] - prior[1]) / prior[3]) ** 2


@njit(**FAST)
def climb(at, prior, choice, reward):
    """Damped Newton steps within a trust radius. Returns the point and the passes that it took."""
    radius, p1, p2 = 1.0, prior[2] ** -2, prior[3] ** -2
    for passes in range(60):
        g1, g2 = at[3] - (at[0] - prior[0]) * p1, at[4] - (at[1] - prior[1]) * p2
        a, b, c = p1 - at[5], -at[6], p2 - at[7]
        least = (a + c) / 2 - math.sqrt((a - c) ** 2 / 4 + b * b)
        if least <= 0:
            a, c = a - 2 * least + 1e-6, c - 2 * least + 1e-6
        s1, s2 = (c * g1 - b * g2) / (a * c - b * b), (a * g2 - b * g1) / (a * c - b * b)
        if g1 * s1 + g2 * s2 < 2e-8 or radius < 1e-8:
            return at, passes
        length = math.sqrt(s1 * s1 + s2 * s2)
        share = min(1.0, radius / length)
        tried = one_pass(at[0] + share * s1, at[1] + share * s2, choice, reward)
        if height(tried, prior) > height(at, prior):
            at, radius = tried, min(5.0, max(radius, 2 * share * length))
        else:
            radius = share * length / 4
    return at, 60


@njit(parallel=True, **FAST)
def e_step(points, prior, choice, reward, cold, search):
    """Moves `points` to their modes. Returns the M-step's population and the passes made."""
    n = len(choice)
    variances, passes = np.empty((n, 2)), 0
    for i in prange(n):
        row = points[i]
        at = (row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])
        if cold:
            at = one_pass(1.0, 0.0, choice[i], reward[i])
        at, count = climb(at, prior, choice[i], reward[i])
        for k in range(len(STARTS) if search else 0):
            start = one_pass(
                prior[0] + STARTS[k, 0] * prior[2], prior[1] + STARTS[k, 1] * prior[3], choice[i], reward[i]
            )
            other, more = climb(start, prior, choice[i], reward[i])
            count += more + 1
            if height(other, prior) > height(at, prior) + 1e-6:
                at = other
        for k in range(8):
            row[k] = at[k]
        a, b, c = prior[2] ** -2 - at[5], -at[6], prior[3] ** -2 - at[7]
        variances[i, 0], variances[i, 1] = c / (a * c - b * b), a / (a * c - b * b)
        passes += count + cold
    return variances, passes


def fit(choice, reward):
    """The population's means and SDs, and the passes per subject."""
    n, points, total = len(choice), np.zeros((len(choice), 8)), 0

    def step(prior, cold=False, search=False):
        nonlocal total
        variances, passes = e_step(points, prior, choice, reward, cold, search)
        total += passes
        mean = points[:, :2].mean(axis=0)
        return np.concatenate([mean, np.sqrt(((points[:, :2] - mean) ** 2 + variances).sum(axis=0) / (n - 1))])

    prior, searched = step(step(np.array([0.0, 0.0, 5.0, 5.0]), cold=True)), False
    for _ in range(200):
        once = step(prior)
        if np.abs(once - prior).max() < (1e-4 if searched else 1e-2):
            if searched:
                break
            prior, searched = step(once, search=True), True
            continue
        first, second = once - prior, step(once) - 2 * once + prior
        length = np.clip(np.linalg.norm(first) / np.linalg.norm(second), 1, 4)
        prior = prior + 2 * length * first + length**2 * second
        prior[2:] = np.maximum(prior[2:], once[2:] / 2)
    return once, total / n
