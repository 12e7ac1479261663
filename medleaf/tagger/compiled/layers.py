"""Linear layers, attention and normalisation, on C-contiguous float32 matrices whose width is a multiple of `LANES`."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled_part
from medleaf.runtime.simd import CACHE_LINE, LANES, broadcast, load, store, total


def array(tensor: Tensor) -> Array:
    """It shares the tensor's memory, which torch has aligned to a cache line."""
    return tensor.detach().contiguous().numpy()


def pack(weight: Tensor, bias: Tensor | None = None) -> Array:
    """[panel, inputs + 1, LANES]: a linear layer in the order in which `linear` reads it. The last row is the bias."""
    rows = torch.cat((weight, weight.new_zeros(len(weight), 1) if bias is None else bias.unsqueeze(1)), dim=1)
    return array(nn.functional.pad(rows, (0, 0, 0, -len(rows) % LANES)).unflatten(0, (-1, LANES)).mT)


def table(parts: Sequence[Tensor]) -> Array:
    """Their rows, for look-ups at random: aligned to a cache line, and in NumPy's memory, which has huge pages."""
    arrays = list(map(array, parts))
    memory = np.empty(sum(one.nbytes for one in arrays) + CACHE_LINE, np.uint8)
    aligned = memory[-memory.ctypes.data % CACHE_LINE :][: len(memory) - CACHE_LINE]
    return np.concatenate(arrays, out=aligned.view(arrays[0].dtype).reshape(-1, arrays[0].shape[1]))


def quantise(parts: Callable[[], Iterator[Tensor]]) -> tuple[Array, float]:
    """A `table` of 16-bit multiples of one scale, which halves the time to read it. Parts keep the memory low."""
    scale = max(1e-12, *(float(part.abs().max()) for part in parts())) / (2**15 - 1)
    return table([(part / scale).round_().short() for part in parts()]), scale


def pack_layer(layer: nn.Module) -> Array:
    return pack(**dict(layer.named_parameters()))


def pack_norm(norm: nn.Module) -> Array:
    return array(torch.stack((norm.get_parameter("weight"), norm.get_parameter("bias"))))


@compiled_part
def matrix(rows: int, columns: int) -> Array:
    """Aligned to a cache line. Numba aligns to half of one, and then every AVX-512 load can straddle two."""
    memory = np.empty(rows * columns + CACHE_LINE // 4, np.float32)
    first = -np.int64(memory.ctypes.data) % CACHE_LINE // 4
    return memory[first : first + rows * columns].reshape(rows, columns)


@compiled_part
def zeros(rows: int, columns: int) -> Array:
    values = matrix(rows, columns)
    values.fill(0)
    return values


@compiled_part
def linear(inputs: Array, layer: Array) -> Array:
    """The outputs are padded with zeros to a multiple of `LANES`, and such padding of the inputs is ignored."""
    outputs, depth = matrix(len(inputs), len(layer) * LANES), layer.shape[1] - 1
    for panel in range(len(layer)):
        weights = layer[panel]
        _multiply(inputs, depth, weights, 0, load(weights, depth, 0), outputs, panel * LANES)
    return outputs


@compiled_part
def _multiply(left: Array, depth: Any, right: Array, column: Any, start: Any, product: Array, target: Any) -> None:
    """Fill `LANES` columns of `product` with `start + left[:, :depth] @ right[:depth, column:]`.

    Six rows' sums fill twelve registers, of AVX2's sixteen. Past the last row, that row is repeated.
    """
    last = len(product) - 1
    for a in range(0, len(product), 6):
        b, c, d, e, f = min(a + 1, last), min(a + 2, last), min(a + 3, last), min(a + 4, last), min(a + 5, last)
        sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = start
        for step in range(depth):
            factors = load(right, step, column)
            sum_a = sum_a + factors * left[a, step]
            sum_b = sum_b + factors * left[b, step]
            sum_c = sum_c + factors * left[c, step]
            sum_d = sum_d + factors * left[d, step]
            sum_e = sum_e + factors * left[e, step]
            sum_f = sum_f + factors * left[f, step]
        for row, sums in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d), (e, sum_e), (f, sum_f)):
            store(product, row, target, sums)


@compiled_part
def attend(queries: Array, keys: Array, values: Array) -> Array:
    """Scaled dot-product attention. The softmax runs on `LANES` queries at a time, so any number of keys fits."""
    count, width = queries.shape
    scale, context = np.float32(1 / math.sqrt(width)), matrix(count, values.shape[1])
    work = matrix(width + len(keys), (count + LANES - 1) // LANES * LANES)
    transposed, weights = work[:width], work[width:]
    for first in range(0, count, LANES):
        for at in range(width):
            store(transposed, at, first, broadcast(0))
        for query in range(first, min(first + LANES, count)):
            for at in range(width):
                transposed[at, query] = queries[query, at]
        _multiply(keys, width, transposed, first, broadcast(0), weights, first)
        greatest, sums = load(weights, 0, first), broadcast(0)
        for key in range(len(keys)):
            greatest = max(greatest, load(weights, key, first))
        for key in range(len(keys)):
            weight = exp((load(weights, key, first) - greatest) * scale)
            store(weights, key, first, weight)
            sums = sums + weight
        share = broadcast(1) / sums
        for key in range(len(keys)):
            store(weights, key, first, load(weights, key, first) * share)
    for column in range(0, values.shape[1], LANES):
        _multiply(weights.T, len(keys), values, column, broadcast(0), context, column)
    return context


@compiled_part
def exp(powers: Any) -> Any:
    """A vector's exponentials, within 1e-5 from -30 to 30: a Taylor series at a 64th of each, squared six times."""
    small, value = max(powers, -30) * (1 / 64), broadcast(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        value = value * small + coefficient
    for _ in range(6):
        value = value * value
    return value


@compiled_part
def sigmoid(logit: Any) -> Any:
    return np.float32(1) / (np.float32(1) + math.exp(-np.float32(logit)))


@compiled_part
def gelu(values: Any) -> Any:
    """A vector's, with the normal distribution's tail from Abramowitz and Stegun's formula 26.2.17."""
    size = max(values, values * -1)
    step, tail = broadcast(1) / (size * 0.2316419 + 1), broadcast(0)
    for coefficient in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530):
        tail = (tail + coefficient) * step
    return max(values, 0) - size * tail * exp(size * size * -0.5) * (2 * math.pi) ** -0.5


@compiled_part
def dot(left: Array, left_row: int, right: Array, right_row: int) -> Any:
    """The product of two rows, over the width of `left`."""
    sums = broadcast(0)
    for at in range(0, left.shape[1], LANES):
        sums = sums + load(left, left_row, at) * load(right, right_row, at)
    return total(sums)


@compiled_part
def add_row(target: Array, row: int, column: int, source: Array, source_row: int, factor: float) -> None:
    """Add a multiple of a row of `source` to `target[row, column:]`."""
    for at in range(0, source.shape[1], LANES):
        store(target, row, column + at, load(target, row, column + at) + load(source, source_row, at) * factor)


@compiled_part
def relu(values: Array) -> Array:
    """In place."""
    for row in range(len(values)):
        for at in range(0, values.shape[1], LANES):
            store(values, row, at, max(load(values, row, at), 0))
    return values


@compiled_part
def layer_norm(inputs: Array, norm: Array, outputs: Array) -> None:
    width = np.float32(inputs.shape[1])
    for row in range(len(inputs)):
        sums = squares = broadcast(0)
        for at in range(0, inputs.shape[1], LANES):
            values = load(inputs, row, at)
            sums, squares = sums + values, squares + values * values
        mean = total(sums) / width
        scale = np.float32(1) / math.sqrt(max(total(squares) / width - mean * mean, np.float32(0)) + np.float32(1e-5))
        for at in range(0, inputs.shape[1], LANES):
            store(outputs, row, at, (load(inputs, row, at) - mean) * scale * load(norm, 0, at) + load(norm, 1, at))


@compiled_part
def greatest_first(values: Array, limit: int) -> Array:
    """The indices of the greatest values, and of equal ones the first. Counting has no branch, and few are ranked."""
    order, keys = np.empty(min(len(values), limit), np.int64), np.empty(len(values), np.float32)
    for one in range(len(keys)):
        keys[one] = -np.inf if math.isnan(values[one]) else values[one]  # NaN would leave ranks unfilled.
    for one in range(len(keys)):
        rank, key = np.int32(0), keys[one]
        for other in range(len(keys)):
            rank = np.int32(rank + ((keys[other] > key) | ((keys[other] == key) & (np.int32(other) < np.int32(one)))))
        if rank < limit:
            order[rank] = one
    return order
