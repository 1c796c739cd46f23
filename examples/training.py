"""Train a minGRU, whose recurrence is one call of `cumsum`, with PyTorch and with JAX.

The task needs a memory of any length: at each step, repeat the last value that was marked.
"""

import importlib.util
from typing import Any

import numpy as np

import cumaccess as ca

WIDTH, STEPS = 16, 300


def batch(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs of the shape (batch, time, 2), and their targets."""
    rng = np.random.default_rng(seed)
    values, marks = rng.normal(size=(16, 128, 1)), rng.random((16, 128, 1)) < 0.1
    marks[:, 0] = True
    targets = ca.ffill(np.where(marks, values, np.nan), axis=1)
    return np.concatenate([values, 2.0 * marks - 1], 2, dtype="f4"), targets.astype("f4")


def min_gru(gate: Any, candidate: Any) -> Any:
    """Run `h = (1 - gate) * h + gate * candidate` along time."""
    return ca.cumsum(gate * candidate, axis=1, decay=1 - gate)


def train_with_torch(device: str = "cpu", dtype: str = "float32") -> list[float]:
    """Return the loss at each step."""
    import torch

    torch.manual_seed(0)
    first, last = torch.nn.Linear(2, 2 * WIDTH).to(device), torch.nn.Linear(WIDTH, 1).to(device)
    optimizer, losses = torch.optim.Adam([*first.parameters(), *last.parameters()], 0.03), []

    @torch.compile(fullgraph=True)
    def loss_of(x: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        gate, candidate = first(x).to(getattr(torch, dtype)).chunk(2, -1)
        return (last(min_gru(gate.sigmoid(), candidate).float()) - targets).square().mean()

    for step in range(STEPS):
        loss = loss_of(*(torch.tensor(each, device=device) for each in batch(step)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def train_with_jax(device: str = "cpu", dtype: str = "float32") -> list[float]:
    """Do the same by plain gradient descent."""
    import jax

    def loss_of(weights: list[jax.Array], x: jax.Array, targets: jax.Array) -> jax.Array:
        first, bias, last = weights
        gate, candidate = jax.numpy.split((x @ first + bias).astype(dtype), 2, -1)
        return ((min_gru(jax.nn.sigmoid(gate), candidate) @ last - targets) ** 2).mean()

    rng, shapes = np.random.default_rng(0), [(2, 2 * WIDTH), (2 * WIDTH,), (WIDTH, 1)]
    weights = [rng.normal(0, 0.3, shape).astype("f4") for shape in shapes]
    weights, losses = jax.device_put(weights, jax.devices(device)[0]), []
    loss_and_grads = jax.jit(jax.value_and_grad(loss_of))
    for step in range(STEPS):
        loss, grads = loss_and_grads(weights, *batch(step))
        weights = [each - 0.3 * grad for each, grad in zip(weights, grads, strict=True)]
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    for library, train in ("torch", train_with_torch), ("jax", train_with_jax):
        if importlib.util.find_spec(library):
            first, *_, last = train()
            print(f"{library}: the loss fell from {first:.3f} to {last:.3f}")
