"""Write pytorch.json: what PyTorch makes of the tests' cases. Needs `pip install torch==2.13.0`.

Each rule takes 20 steps in float64 on a small linear regression. The gradients are small and
eps is large, or it would not show where eps stands. pycnn is not imported.
"""

import json
import math
from pathlib import Path

import torch
from torch import optim

STEPS, BATCH, EPS = 20, 4, 1e-3
RULES = [
    ("SGD", {"momentum": 0}),
    ("SGD", {"momentum": 0.8}),
    ("Nesterov", {"momentum": 0.8}),
    ("Adam", {"beta1": 0.8, "beta2": 0.95, "eps": EPS}),
    ("WindowGrad", {"rho": 0.8, "eps": EPS}),
    *[("Adagrad", {"eps": EPS, "momentum": momentum}) for momentum in (0, 0.7)],
    *[("Adadelta", {"rho": 0.8, "eps": EPS, "momentum": momentum}) for momentum in (0, 0.7)],
    *[
        ("RMSProp", {"rho": 0.8, "eps": EPS, "momentum": m, "centered": c, "tf_variant": tf})
        for m in (0, 0.7)
        for c in (False, True)
        for tf in (False, True)
    ],
]
EXTRAS = [
    {},
    {"l1_decay": 0.01, "l2_decay": 0.1},
    {"weight_decay": 0.5, "falling": True},
    {"max_norm": 0.3, "overrides": {"dense1.biases": {"learning_rate": 0.002}}},
]


def stepper(rule, o, p):
    """A function that takes a step at a given rate, and puts eps and the rate where pycnn does."""
    momentum, eps, rho = o.get("momentum", 0), o.get("eps"), o.get("rho")
    inside_root = rule == "WindowGrad" or o.get("tf_variant")
    direction = torch.zeros_like(p)  # for the rules that have no momentum in PyTorch
    inner = None
    if rule == "Adagrad":
        inner = optim.Adagrad([direction], lr=1, eps=0, initial_accumulator_value=eps)
    elif rule == "Adadelta":
        inner = optim.Adadelta([direction], lr=1, rho=rho, eps=eps)

    if rule == "Adam":
        outer = optim.AdamW([p], betas=(o["beta1"], o["beta2"]), weight_decay=0)
    elif rule in ("RMSProp", "WindowGrad"):
        extra = {"momentum": momentum, "centered": o.get("centered", False)}
        outer = optim.RMSprop([p], alpha=rho, eps=0 if inside_root else eps, **extra)
    else:
        outer = optim.SGD([p], momentum=momentum, nesterov=rule == "Nesterov")
    group, state = outer.param_groups[0], outer.state[p]
    if inside_root:
        state |= {key: torch.zeros_like(p) for key in ("momentum_buffer", "grad_avg")}
        state |= {
            "step": torch.tensor(0.0),
            "square_avg": torch.full_like(p, (rule == "RMSProp") + eps),
        }

    def step(t, rate, weight_decay):
        if rule == "Adam":
            group.update(eps=eps / math.sqrt(1 - o["beta2"] ** t), weight_decay=weight_decay)
        else:
            p.data *= 1 - rate * weight_decay
        if inside_root:
            state["square_avg"] += eps * (1 - rho) / rho
        if (inside_root or rule in ("SGD", "Nesterov")) and "momentum_buffer" in state:
            state["momentum_buffer"] *= group["lr"] / rate
        if inner:
            direction.zero_().grad = p.grad
            inner.step()
            p.grad = -direction
        group["lr"] = rate
        outer.step()

    return step


def train(rule, options, extra, x, y, first):
    w, b = (a.clone().requires_grad_() for a in first)
    step_w, step_b = stepper(rule, options, w), stepper(rule, options, b)
    for t in range(1, STEPS + 1):
        rate = 0.05 * (1 - (t - 1) / STEPS * extra.get("falling", 0))
        decay = (
            extra.get("l1_decay", 0) * w.abs().sum() + extra.get("l2_decay", 0) * (w**2).sum() / 2
        )
        loss = ((x[t - 1] @ w.T + b - y[t - 1]) ** 2).sum() / 2 + decay
        w.grad, b.grad = torch.autograd.grad(loss / BATCH, [w, b])
        step_w(t, rate, extra.get("weight_decay", 0))
        step_b(t, 0.002 if "overrides" in extra else rate, 0)
        if "max_norm" in extra:
            w.data *= (extra["max_norm"] / w.data.norm(dim=1, keepdim=True)).clamp(max=1)
    return torch.cat([w.flatten(), b]).tolist()


def convolutional(numbers):
    """The loss and gradients of a net with most kinds of layer, in pycnn's order of axes."""
    f, x, y = torch.nn.functional, numbers(3, 9, 8, 3), torch.tensor([2, 0, 1])
    params = [numbers(*shape).requires_grad_() for shape in [(5, 3, 3, 3), (5,), (3, 30), (3,)]]
    h = f.conv2d(x.permute(0, 3, 1, 2), params[0].permute(0, 3, 1, 2), params[1], 2, 1).relu()
    h = f.local_response_norm(f.max_pool2d(h, 3, 2, 1), 4, alpha=2, beta=0.75, k=2).sigmoid()
    loss = f.cross_entropy(
        f.linear(h.permute(0, 2, 3, 1).flatten(1), *params[2:]), y, reduction="sum"
    )
    return {
        "layers": "Conv(5, 3, stride=2, pad=1), ReLU, MaxPool(3, stride=2, pad=1), "
        "LocalResponseNorm(4, alpha=2), Sigmoid, Dense(3)",
        **{"x": x.tolist(), "y": y.tolist(), "initial": [p.tolist() for p in params]},
        **{
            "loss": loss.item() / 3,
            "gradients": [g.tolist() for g in torch.autograd.grad(loss, params)],
        },
    }


def main():
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)

    def numbers(*shape):
        return (0.3 * torch.randn(shape)).round(decimals=3)

    x, y, first = numbers(STEPS, BATCH, 3), numbers(STEPS, BATCH, 2), [numbers(2, 3), numbers(2)]
    runs = [
        {
            "trainer": rule,
            "options": options | extra,
            "final": train(rule, options, extra, x, y, first),
        }
        for rule, options in RULES
        for extra in EXTRAS
    ]
    found = {"torch": torch.__version__, "x": x.tolist(), "y": y.tolist()}
    found |= {"initial": [a.tolist() for a in first], "runs": runs, "net": convolutional(numbers)}
    Path(__file__).with_name("pytorch.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    main()
