"""The gated brain's arithmetic.

Evidence is the normal equations of a regression on every product of a gate and an input: the upper
triangle of ZᵀZ, with Zᵀy as a last column. Unknown k·F + f is compartment k's weight of input f.
"""

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.elementary import exp


@inlined
def _add_multiple(total: Floats, factor: float, values: Floats) -> None:
    for place in range(len(total)):
        total[place] += factor * values[place]


@kernel
def mean_product(inputs: Floats, left: int, right: int) -> float:
    total = 0.0
    for stock in range(len(inputs)):
        total += inputs[stock, left] * inputs[stock, right]
    return total / len(inputs)


@kernel
def open_gates(payoffs: Floats, thresholds: Floats, sharpness: float, gates: Floats) -> None:
    """softmax(sharpness · [0, payoffs − thresholds])."""
    highest = gates[0] = total = 0.0
    for style in range(len(payoffs)):
        gates[style + 1] = sharpness * (payoffs[style] - thresholds[style])
        highest = max(highest, gates[style + 1])
    for gate in range(len(gates)):
        gates[gate] = exp(gates[gate] - highest)
        total += gates[gate]
    for gate in range(len(gates)):
        gates[gate] /= total


@kernel
def add_forecasts(
    inputs: Floats, gates: Floats, weights: Floats, ungated: Floats, scores: Floats
) -> None:
    width = inputs.shape[1]
    for column in range(width):
        weight = ungated[column]
        for gate in range(len(gates)):
            weight += gates[gate] * weights[gate * width + column]
        for stock in range(len(inputs)):
            scores[stock] += weight * inputs[stock, column]


@kernel
def add_evidence(
    inputs: Floats, targets: Floats, gates: Floats, moments: Floats, evidence: Floats
) -> None:
    """Stocks share their week's gates, so sum over them once, into zeroed F by F + 1 `moments`."""
    width = inputs.shape[1]
    for stock in range(len(inputs)):
        for row in range(width):
            value = inputs[stock, row]
            if value != 0:
                _add_multiple(moments[row, :width], value, inputs[stock])
                moments[row, width] += value * targets[stock]
    for gate in range(len(gates)):
        for row in range(width):
            equation = evidence[gate * width + row]
            for other in range(gate, len(gates)):
                block = equation[other * width : (other + 1) * width]
                _add_multiple(block, gates[gate] * gates[other], moments[row])
            equation[-1] += gates[gate] * moments[row, width]


@kernel
def solve(equations: Floats, weights: Floats) -> None:
    """Gaussian elimination, in place. Positive definite equations need no pivoting."""
    size = len(weights)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = equations[pivot, row] / equations[pivot, pivot]
            if factor != 0:  # an input that has always been zero takes no time
                _add_multiple(equations[row, row:], -factor, equations[pivot, row:])
    for row in range(size - 1, -1, -1):
        rest = equations[row, size]
        for later in range(row + 1, size):
            rest -= equations[row, later] * weights[later]
        weights[row] = rest / equations[row, row]
