from pathlib import Path

OWN = """
from pycnn import Dense, Layer, Trainer

class Half(Layer):
    def forward(self, x, ctx):
        return x / 2, lambda dy: (dy / 2, [])

class Plain(Trainer):
    def update(self, i, j, gij, p):
        p[j] -= self.settings[i].learning_rate * gij

net = [Dense(4), Half()]
"""


def test_check(cli):
    status, out, _ = cli("check")
    assert status == 0 and out.count("ok  ") == 10 + 7
    Path("own.py").write_text(OWN)
    assert [cli("check", f"own.py{n}").out.count("ok  ") for n in ("", ":Half", ":net")] == [
        2,
        1,
        2,
    ]
    Path("bad.py").write_text(OWN.replace("dy / 2", "dy / 2.02"))
    status, out, _ = cli("check", "bad.py:Half")
    assert status == 1 and "dx[" in out and "0.9901 times" in out
