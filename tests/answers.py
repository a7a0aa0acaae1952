"""Right answers to the assignments, as the methods that a student fills in."""

from pycnn.checks.assignments import ASSIGNMENTS

RIGHT = {
    "softmax": """
    def outputs(self, scores):
        e = np.exp(scores - scores.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def loss(self, scores, y):
        p, hot = self.outputs(scores), np.eye(scores.shape[1])[y]
        return -np.log(p[hot == 1]), p - hot
    """,
    "dense": """
    def forward(self, x, ctx):
        w, b = self.params[0].value, self.params[1].value
        rows = x.reshape(len(x), -1)

        def backward(dy):
            dx = np.einsum("nu,ui->ni", dy, w).reshape(x.shape)
            return dx, (np.einsum("nu,ni->ui", dy, rows), dy.sum(0))

        return np.einsum("ni,ui->nu", rows, w) + b, backward
    """,
    "conv": """
    def forward(self, x, ctx):
        w, k, s, p = self.params[0].value, self.size, self.stride, self.pad
        big = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)])
        y = np.zeros((len(x), *((side - k) // s + 1 for side in big.shape[1:3]), len(w)))
        for n, r, c, f in np.ndindex(y.shape):
            y[n, r, c, f] = np.sum(big[n, r * s : r * s + k, c * s : c * s + k] * w[f])

        def backward(dy):
            dbig, dw = np.zeros(big.shape), np.zeros(w.shape)
            for n, r, c, f in np.ndindex(dy.shape):
                top, left = r * s, c * s
                dbig[n, top : top + k, left : left + k] += dy[n, r, c, f] * w[f]
                dw[f] += dy[n, r, c, f] * big[n, top : top + k, left : left + k]
            dx = dbig[:, p : p + x.shape[1], p : p + x.shape[2]]
            return dx, [dw, dy.sum((0, 1, 2))][: len(self.params)]

        return (y + self.params[1].value if self.bias else y), backward
    """,
    "pool": """
    def forward(self, x, ctx):
        k, s, p = self.size, self.stride, self.pad
        big = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)], constant_values=-np.inf)
        rows, columns = ((side - k) // s + 1 for side in big.shape[1:3])
        y = np.zeros((len(x), rows, columns, x.shape[3]))
        for r, c in np.ndindex(rows, columns):
            y[:, r, c] = big[:, r * s : r * s + k, c * s : c * s + k].max((1, 2))

        def backward(dy):
            dbig = np.zeros(big.shape)
            for r, c in np.ndindex(rows, columns):
                window = np.s_[:, r * s : r * s + k, c * s : c * s + k]
                wins = big[window] == y[:, r, c, None, None]
                dbig[window] += dy[:, r, c, None, None] * wins / wins.sum((1, 2), keepdims=True)
            return dbig[:, p : p + x.shape[1], p : p + x.shape[2]], []

        return y, backward
    """,
    "dropout": """
    def forward(self, x, ctx):
        keep = 1 - self.rate
        mask = ctx.rng.binomial(1, keep, x.shape[::-1]).T / keep if ctx.training else 1
        return x * mask, lambda dy: (dy * mask, [])
    """,
    "batchnorm": """
    def forward(self, x, ctx):
        (gamma, beta), (mu, var) = ([a.value for a in held] for held in (self.params, self.buffers))
        learns, n = ctx.training and not self.fixed_statistics, x[..., 0].size
        if learns:
            mu, var = ctx.mean(x), ctx.mean(x**2) - ctx.mean(x) ** 2
            for buffer, new in zip(self.buffers, [mu, var * n / (n - 1)]):
                ctx.update(buffer, buffer.value + self.momentum * (new - buffer.value))
        scale = (var + self.eps) ** -0.5

        def backward(dy):
            dx = dy * gamma * scale
            if learns:
                dx = dx - ctx.mean(dx) - (x - mu) * scale**2 * ctx.mean(dx * (x - mu))
            return dx, [n * ctx.mean(dy * (x - mu) * scale), n * ctx.mean(dy)]

        return gamma * (x - mu) * scale + beta, backward
    """,
    "momentum": """
    def update(self, i, j, gij, p):
        s, velocity = self.settings[i], self.state("velocity", i)
        velocity[j] = s.momentum * velocity[j] + gij
        p[j] -= s.learning_rate * velocity[j]
    """,
    "adam": """
    def update(self, i, j, gij, p):
        s, m, v = self.settings[i], self.state("first", i), self.state("second", i)
        m[j] = s.beta1 * m[j] + (1 - s.beta1) * gij
        v[j] = s.beta2 * v[j] + (1 - s.beta2) * gij**2
        m_hat, v_hat = m[j] / (1 - s.beta1**self.t), v[j] / (1 - s.beta2**self.t)
        p[j] -= s.learning_rate * m_hat / (np.sqrt(v_hat) + s.eps)
    """,
}
WITH_IM2COL = {  # as lab 4 describes them
    "softmax": RIGHT["softmax"],
    "dense": """
    def forward(self, x, ctx):
        w, b = self.params[0].value, self.params[1].value
        rows = x.reshape(len(x), -1)
        return rows @ w.T + b, lambda dy: ((dy @ w).reshape(x.shape), [dy.T @ rows, dy.sum(0)])
    """,
    "conv": """
    def forward(self, x, ctx):
        w, p = self.params[0].value, self.pad
        padded = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)])
        windows = im2col(padded, self.size, self.stride)
        rows, flat = windows.reshape(-1, w[0].size), w.reshape(len(w), -1)
        y = rows @ flat.T + (self.params[1].value if self.bias else 0)

        def backward(dy):
            dy = dy.reshape(-1, len(w))
            dpadded = col2im((dy @ flat).reshape(windows.shape), padded.shape, self.stride)
            dparams = [(dy.T @ rows).reshape(w.shape), dy.sum(0)][: len(self.params)]
            return dpadded[:, p : p + x.shape[1], p : p + x.shape[2]], dparams

        return y.reshape(*windows.shape[:3], -1), backward
\nfrom windows import col2im, im2col
    """,
    "pool": """
    def forward(self, x, ctx):
        p = self.pad
        padded = np.pad(x, [(0, 0), (p, p), (p, p), (0, 0)], constant_values=-np.inf)
        windows = im2col(padded, self.size, self.stride)
        y = windows.max((3, 4), keepdims=True)

        def backward(dy):
            wins = windows == y
            dwindows = wins * dy.reshape(y.shape) / wins.sum((3, 4), keepdims=True)
            dpadded = col2im(dwindows, padded.shape, self.stride)
            return dpadded[:, p : p + x.shape[1], p : p + x.shape[2]], []

        return y[:, :, :, 0, 0], backward
\nfrom windows import col2im, im2col
    """,
}


def answer(name, methods):
    """The starter file, and a subclass of its class with these methods."""
    kind = ASSIGNMENTS[name].name
    return f"{ASSIGNMENTS[name].starter('')}\nimport pycnn\nclass {kind}({kind}):{methods}"
