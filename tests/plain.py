"""Slow, obvious versions of the models, written from their equations with NumPy alone."""

import numpy as np
from scipy.special import log_softmax


class Learner:
    habits = ()

    def __init__(self, p, n_arms):
        self.p, self.n_arms = p, n_arms
        self.q = np.full(n_arms, p.get("q0", 0.0))
        self.last, self.kernel = np.zeros(n_arms), np.zeros(n_arms)

    def values(self):
        return self.p["beta"] * self.q

    def log_probabilities(self, offered):
        p = self.p
        logits = self.values() + p.get("stickiness", 0) * self.last + p.get("beta_kernel", 0) * self.kernel
        logits = logits + np.array([p.get(f"bias_{k + 1}", 0) for k in range(self.n_arms)])
        logs = log_softmax(np.where(offered, logits, -np.inf))
        if p.get("lapse"):
            return np.log((1 - p["lapse"]) * np.exp(logs) + p["lapse"] / offered.sum())
        return logs

    def chose(self, c):
        self.last = np.eye(self.n_arms)[c]
        self.kernel += self.p.get("alpha_kernel", 0) * (self.last - self.kernel)

    def others(self, c):
        return [k for k in range(self.n_arms) if k != c]


class Q(Learner):
    fictitious = False

    def learn(self, c, r, loss, forgone):
        p, q, q0 = self.p, self.q, self.p.get("q0", 0)
        alpha = p.get("alpha", p.get("alpha_pos" if r >= q[c] else "alpha_neg"))
        q[c] += alpha * (r - q[c])
        for k in self.others(c):
            if self.fictitious:
                q[k] += alpha * (q0 - (r - q0) - q[k])
            if "alpha_forgone" in p and not np.isnan(forgone[k]):
                q[k] += p["alpha_forgone"] * (forgone[k] - q[k])
            q[k] += p.get("forget", 0) * (q0 - q[k])


class Random(Learner):
    def values(self):
        return np.zeros(self.n_arms)

    def learn(self, *outcome):
        pass


class WSLS(Learner):
    favoured = None

    def log_probabilities(self, offered):
        arms = [k for k in self.favoured or [] if offered[k]] or np.flatnonzero(offered)
        probabilities = self.p["epsilon"] / offered.sum() * np.ones(self.n_arms)
        probabilities[arms] += (1 - self.p["epsilon"]) / len(arms)
        return np.log(probabilities)

    def learn(self, c, r, loss, forgone):
        self.favoured = [c] if r > self.p.get("threshold", 0) else self.others(c)


class PearceHall(Learner):
    def __init__(self, p, n_arms):
        super().__init__(p, n_arms)
        self.a = np.ones(n_arms)

    def learn(self, c, r, loss, forgone):
        delta = r - self.q[c]
        self.q[c] += min(1, self.p["kappa"] * self.a[c]) * delta
        self.a[c] += self.p["eta"] * (abs(delta) - self.a[c])


class EWA(Learner):
    def __init__(self, p, n_arms):
        super().__init__(p, n_arms)
        self.n = np.ones(n_arms)

    def learn(self, c, r, loss, forgone):
        old, self.n[c] = self.n[c], self.p["rho"] * self.n[c] + 1
        self.q[c] = (self.p["phi"] * old * self.q[c] + r) / self.n[c]


class Kalman(Learner):
    def __init__(self, p, n_arms):
        super().__init__(p, n_arms)
        self.v = np.full(n_arms, p["sd0"] ** 2)

    def values(self):
        return self.p["beta"] * self.q + self.p.get("ucb", 0) * np.sqrt(self.v)

    def learn(self, c, r, loss, forgone):
        p, k = self.p, self.v[c] / (self.v[c] + self.p.get("noise", 16))
        self.q[c] += k * (r - self.q[c])
        self.v[c] *= 1 - k
        self.q = p["decay"] * self.q + (1 - p["decay"]) * p["centre"]
        self.v = p["decay"] ** 2 * self.v + p["drift"] ** 2


class GainLoss(Learner):
    def __init__(self, p, n_arms):
        super().__init__(p, n_arms)
        self.gains, self.losses = np.zeros((2, n_arms))

    def values(self):
        return self.gains + self.losses

    def learn(self, c, r, loss, forgone):
        p = self.p
        self.gains[c] += p["alpha_gain"] * (p["gain_weight"] * (r - loss) - self.gains[c])
        self.losses[c] += p["alpha_loss"] * (-p["loss_weight"] * abs(loss) - self.losses[c])
        self.gains[self.others(c)] *= 1 - p.get("forget", p["alpha_gain"])
        self.losses[self.others(c)] *= 1 - p.get("forget", p["alpha_loss"])


class PVLDelta(Learner):
    def values(self):
        return (3 ** self.p["consistency"] - 1) * self.q

    def learn(self, c, r, loss, forgone):
        utility = r ** self.p["shape"] if r >= 0 else -self.p["loss_aversion"] * (-r) ** self.p["shape"]
        self.q[c] += self.p["alpha"] * (utility - self.q[c])


class ORL(Learner):
    def __init__(self, p, n_arms):
        super().__init__(p, n_arms)
        self.f, self.s = np.zeros((2, n_arms))

    def values(self):
        return self.q + self.p["w_frequency"] * self.f + self.p["w_perseverance"] * self.s

    def chose(self, c):
        self.s[c] = 1
        self.s /= 3 ** self.p["decay"]

    def learn(self, c, r, loss, forgone):
        rate, other = (self.p["alpha_gain"], self.p["alpha_loss"])[:: 1 if r >= 0 else -1]
        self.q[c] += rate * (r - self.q[c])
        self.f[c] += rate * (np.sign(r) - self.f[c])
        for k in self.others(c):
            self.f[k] += other * (-np.sign(r) / (self.n_arms - 1) - self.f[k])


LEARNERS = {"q": Q, "random": Random, "wsls": WSLS, "pearce_hall": PearceHall, "ewa": EWA, "kalman": Kalman}
LEARNERS |= {"gain_loss": GainLoss, "pvl_delta": PVLDelta, "orl": ORL}


def log_likelihood(model, p, data, subject):
    """One subject's trials in the order played, with a learner for each state."""
    learners, total = {}, 0.0

    def at(field, t, default):
        return default if field is None else field[t]

    for t in range(data.offsets[subject], data.offsets[subject + 1]):
        if at(data.reset, t, False):
            learners = {}
        c, r, state = data.choice[t], data.reward[t], at(data.state, t, 0)
        if c < 0:
            continue
        if state not in learners:
            learners[state] = LEARNERS[model.split("+")[0]](p, data.n_arms)
            learners[state].fictitious = "fictitious" in model
        learner = learners[state]
        if not at(data.forced, t, False):
            total += learner.log_probabilities(at(data.offered, t, np.ones(data.n_arms, bool)))[c]
        if at(data.feedback, t, True):
            learner.learn(c, r, at(data.loss, t, min(r, 0)), at(data.forgone, t, np.full(data.n_arms, np.nan)))
        learner.chose(c)
    return total


def tutorial_derivatives(x1, x2, choices, rewards):
    """The log-likelihood of two-armed `q`, with the gradient and Hessian that the tutorial derives by hand."""
    beta, alpha = np.exp(x1), 1 / (1 + np.exp(-x2))
    j, (v, v2, v22) = alpha * (1 - alpha), np.zeros((3, 2))
    value, gradient, hessian = 0.0, np.zeros(2), np.zeros((2, 2))
    for c, r in zip(choices, rewards):
        d, d2, d22 = v[c] - v[1 - c], v2[c] - v2[1 - c], v22[c] - v22[1 - c]
        log_p, miss = -np.logaddexp(0, -d), np.exp(-np.logaddexp(0, d))
        value += log_p
        gradient += miss * np.array([d, d2])
        hessian += miss * np.array([[d, d2], [d2, d22]]) - np.exp(log_p) * miss * np.outer([d, d2], [d, d2])
        v22[c] = (1 - alpha) * v22[c] - 2 * j * v2[c] + j * (1 - 2 * alpha) * (beta * r - v[c])
        v2[c] = (1 - alpha) * v2[c] + j * (beta * r - v[c])
        v[c] += alpha * (beta * r - v[c])
    return value, gradient, hessian


def q_on_grid(choices, rewards, log_beta, logit_alpha):
    """The log-likelihood of two-armed `q` at arrays of parameters that broadcast."""
    beta, alpha = np.exp(log_beta), 1 / (1 + np.exp(-logit_alpha))
    q, total = [0 * alpha, 0 * alpha], 0
    for c, r in zip(choices, rewards):
        total = total - np.logaddexp(0, beta * (q[1 - c] - q[c]))
        q[c] = q[c] + alpha * (r - q[c])
    return total
