"""Whole programs under `jit`. Ours are in `programs.anvl`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gpt2_jax
import jax
import jax.numpy as jnp
import numpy as np
from harness import ROOT, Row
from jax import grad, lax, nn
from race import Inputs, Work, normal, summarised, with_labels


def logistic_gradient(w: Any, x: Any, y: Any) -> Any:
    return grad(lambda w: jnp.mean(nn.softplus(-jnp.sign(y) * (x @ w))))(w)


def mlp_step(w1: Any, w2: Any, w3: Any, x: Any, y: Any) -> Any:
    def loss(p: Any) -> Any:
        logits = nn.relu(nn.relu(x @ p[0] * 0.05) @ p[1] * 0.05) @ p[2] * 0.05
        return -jnp.mean(nn.softmax(y) * nn.log_softmax(logits))

    return jax.tree.map(lambda w, g: w - 100 * g, (w1, w2, w3), grad(loss)((w1, w2, w3)))


def attention_gradient(q: Any, k: Any, v: Any) -> Any:
    return grad(lambda p: jnp.sum((nn.softmax(p[0] @ p[1].mT / 8) @ p[2]) ** 2))((q, k, v))


def convolution_gradient(k1: Any, k2: Any, x: Any) -> Any:
    def loss(p: Any) -> Any:
        return jnp.mean(lax.conv(nn.relu(lax.conv(x, p[0], (2, 2), "VALID")), p[1], (2, 2), "VALID") ** 2)

    return grad(loss)((k1, k2))


def embedding_gradient(table: Any, w: Any, at: Any) -> Any:
    return grad(lambda p: jnp.mean(jnp.tanh(jnp.mean(p[0][at], axis=1) @ p[1]) ** 2))((table, w))


def stencil_gradient(u: Any) -> Any:
    def turn(_: Any, u: Any) -> Any:
        change = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
        return u.at[1:-1, 1:-1].set(u[1:-1, 1:-1] + 0.2 * jnp.tanh(change))

    return grad(lambda u: jnp.sum(lax.fori_loop(0, 50, turn, u) ** 2))(u)


def recurrent_gradient(w: Any, u: Any, xs: Any) -> Any:
    def loss(p: Any) -> Any:
        start = jnp.zeros((xs.shape[1], len(w)))
        return jnp.sum(lax.scan(lambda h, x: (jnp.tanh(0.05 * (h @ p[0] + x @ p[1])), None), start, xs)[0] ** 2)

    return grad(loss)((w, u))


def decoding_step(x: Any, up: Any, down: Any) -> Any:
    for _ in range(2):
        wide = x.astype(jnp.float32)
        normed = (wide * lax.rsqrt(jnp.mean(wide**2, axis=-1, keepdims=True) + 1e-6)).astype(x.dtype)
        x = x + nn.relu(normed @ up * 0.03) @ down * 0.01
    return x


def k_means_step(x: Any, centres: Any) -> Any:
    nearest = jnp.argmin(jnp.sum((x[:, None] - centres) ** 2, axis=-1), axis=1)
    members = (nearest[:, None] == jnp.arange(len(centres))).astype(jnp.float32)
    return members.T @ x / jnp.maximum(members.sum(axis=0), 1)[:, None]


def n_body_steps(x: Any, v: Any) -> Any:
    def turn(_: Any, state: Any) -> Any:
        x, v = state
        d = x[None] - x[:, None]
        v += 1e-3 * jnp.sum(d * lax.rsqrt(jnp.sum(d * d, axis=-1, keepdims=True) + 0.1) ** 3, axis=1)
        return x + 0.01 * v, v

    return lax.fori_loop(0, 5, turn, (x, v))[0]


def gaussian_process_gradient(scales: Any, x: Any, y: Any) -> Any:
    def surprise(scales: Any) -> Any:
        z = x * scales
        factor = jnp.linalg.cholesky(jnp.exp(-jnp.sum((z[:, None] - z) ** 2, axis=-1)) + jnp.eye(len(x)))
        whitened = jax.scipy.linalg.solve_triangular(factor, y, lower=True)
        return jnp.sum(whitened**2) / 2 + jnp.sum(jnp.log(jnp.diag(factor)))

    return grad(surprise)(scales)


def pendulums(angle: Any, speed: Any) -> Any:
    def turn(_: Any, state: Any) -> Any:
        speed = state[1] - 0.01 * jnp.sin(state[0])
        return state[0] + 0.01 * speed, speed

    return lax.fori_loop(0, 200, turn, (angle, speed))[0]


def program(name: str, twin: Callable[..., Any], inputs: Inputs, **options: Any) -> Work:
    call = f"{twin.__name__}({', '.join(twin.__code__.co_varnames[: twin.__code__.co_argcount])})"
    return Work(name, inputs, call, twin, setup=f":load {Path(__file__).with_suffix('.anvl')}", **options)


FIRST = "result[0]"
HEADS = (16, 256, 64)
LAYER = normal(x=(1, 1024), up=(1024, 4096), down=(4096, 1024))
PROGRAMS = [
    program(
        "logistic regression gradient, 100,000 × 100", logistic_gradient, normal(w=100, x=(100_000, 100), y=100_000)
    ),
    program(
        "MLP training step, 784-512-512-10, batch 256",
        mlp_step,
        normal(w1=(784, 512), w2=(512, 512), w3=(512, 10), x=(256, 784), y=(256, 10)),
        compared=FIRST,
    ),
    program("attention gradient, 16 × 256 × 64", attention_gradient, normal(q=HEADS, k=HEADS, v=HEADS), compared=FIRST),
    program(
        "gradient of two strided convolutions, 32 × 3 × 64²",
        convolution_gradient,
        normal(k1=(32, 3, 3, 3), k2=(64, 32, 3, 3), x=(32, 3, 64, 64)),
        compared=FIRST,
    ),
    program(
        "embedding gradient, 512 × 32 of 20,000 × 128",
        embedding_gradient,
        with_labels(normal(table=(20_000, 128), w=(128, 16)), (512, 32), 20_000),
        compared=FIRST,
    ),
    program("stencil loop gradient, 256², 50 turns", stencil_gradient, normal(u=(256, 256))),
    program(
        "recurrent network gradient, 128 wide, 100 × 32",
        recurrent_gradient,
        normal(w=(128, 128), u=(64, 128), xs=(100, 32, 64)),
        compared=FIRST,
    ),
    program("decoding step, 1024 × 4096", decoding_step, LAYER),
    program("the same in bf16", decoding_step, LAYER, half="x up down", tolerance=2e-2),
    program("k-means step, 50,000 × 16, 32 centres", k_means_step, normal(x=(50_000, 16), centres=(32, 16))),
    program("1000 bodies, 5 steps", n_body_steps, normal(x=(1000, 3), v=(1000, 3))),
    program("Gaussian process gradient, 500 × 4", gaussian_process_gradient, normal(scales=4, x=(500, 4), y=500)),
    program("10,000 pendulums, 200 steps", pendulums, normal(angle=10_000, speed=10_000)),
]


def gpt2() -> Work:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    path = hf_hub_download("distilbert/distilgpt2", "model.safetensors")
    weights = load_file(path)
    names = {f"w{index}": name for index, name in enumerate(weights)}
    inputs = {short: weights[name] for short, name in names.items()} | {"tokens": np.arange(64, dtype=np.int32) * 97}
    fields = ", ".join(f'"{name}": {short}' for short, name in names.items())
    return Work(
        "distilgpt2 forward pass, 64 tokens",
        lambda: inputs,
        f"forward({{{fields}}}, tokens)",
        lambda *arrays: gpt2_jax.forward(dict(zip(weights, arrays[:-1], strict=True)), arrays[-1]),
        setup=f":load {ROOT / 'notebooks/gpt2.anvl'}",
    )


def rows(only: str) -> Iterator[Row]:
    has_model = only in "distilgpt2" and "HF_HUB_OFFLINE" not in os.environ
    return summarised(PROGRAMS + ([gpt2()] if has_model else []), only)
