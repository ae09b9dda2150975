"""Write rings as SVG path data: relative commands, whole numbers, and nothing that is implied."""

from itertools import pairwise

import numpy as np

from quantize.jit import Bytes1, Ints1, Ints2, inline, kernel
from quantize.poster.vector.rings import Rings
from quantize.poster.vector.tracing import Curves

MOVE, LINE, ACROSS, DOWN, QUADRATIC, SMOOTH, CLOSE, SPACE, MINUS, ZERO = b"mlhvqtz -0"
# A point takes at most a letter, and two numbers of ten digits with their signs.
MAX_BYTES_PER_POINT = 23
# Rings are written in bands this high, within which a move up or down has at most two digits.
BAND = 99


def path_data(curves: Curves, rings: Rings, shapes: int, *, closes: bool = True) -> list[str]:
    """The `d` of each of the first so many shapes. Unless it `closes`, a ring may be a line."""
    most = int((np.diff(curves.starts)[rings.edges // 2] + 1).sum())
    commands, text = np.empty((most, 3), np.int32), np.empty(most * MAX_BYTES_PER_POINT, np.uint8)
    order, found = _serpentine(curves, rings), []
    for first, last in pairwise(np.searchsorted(rings.shapes, np.arange(shapes + 1)).tolist()):
        count = _list_commands(curves, rings, order[first:last], closes, commands)
        found.append(text[: _spell(commands[:count], text)].tobytes().decode())
    return found


def _serpentine(curves: Curves, rings: Rings) -> Ints1:
    """The rings by shape, and then to and fro in bands, for short moves of a pen or a cutter."""
    edges = rings.edges[rings.starts[:-1]]
    x, y = curves.points[curves.starts[(edges + 1) // 2] - edges % 2].T
    bands = y // BAND
    return np.lexsort((np.where(bands % 2, -x, x), bands, rings.shapes)).astype(np.int32)


@kernel
def _list_commands(curves: Curves, rings: Rings, order: Ints1, closes: int, commands: Ints2) -> int:
    """Fill rows of a letter and a relative point, and count them. QUADRATIC takes two rows."""
    points, count, x, y = curves.points, 0, 0, 0
    for ring in order:
        start_x = start_y = mirror_u = mirror_v = 0
        for place in range(rings.starts[ring], rings.starts[ring + 1]):
            curve, step = rings.edges[place] >> 1, -1 if rings.edges[place] & 1 else 1
            first, last = curves.starts[curve], curves.starts[curve + 1] - 1
            if step < 0:
                first, last = last, first
            if place == rings.starts[ring]:
                start_x, start_y = points[first, 0], points[first, 1]
                count = _add(commands, count, MOVE, start_x - x, start_y - y)
                x, y = start_x, start_y
            stride = step * (1 + curves.is_spline[curve])
            for at in range(first + stride, last + step, stride):
                u, v = points[at, 0] - x, points[at, 1] - y
                if stride != step:
                    handle_u, handle_v = points[at - step, 0] - x, points[at - step, 1] - y
                    follows_curve = commands[count - 1, 0] in (QUADRATIC, SMOOTH)
                    if follows_curve and handle_u == mirror_u and handle_v == mirror_v:
                        count = _add(commands, count, SMOOTH, u, v)
                    else:
                        count = _add(commands, count, QUADRATIC, handle_u, handle_v)
                        count = _add(commands, count, QUADRATIC, u, v)
                    mirror_u, mirror_v = u - handle_u, v - handle_v
                elif u or v:
                    count = _add_line(commands, count, u, v)
                x, y = x + u, y + v
        if closes:
            letter = commands[count - 1, 0]
            count -= (letter == LINE) | (letter == ACROSS) | (letter == DOWN)
            count = _add(commands, count, CLOSE, 0, 0)
            x, y = start_x, start_y
    return count


@inline
def _add(commands: Ints2, count: int, letter: int, u: int, v: int) -> int:
    commands[count, 0], commands[count, 1], commands[count, 2] = letter, u, v
    return count + 1


@inline
def _add_line(commands: Ints2, count: int, u: int, v: int) -> int:
    """An upright line lengthens the one before, if it goes on in its direction."""
    letter = ACROSS if v == 0 else DOWN if u == 0 else LINE
    last_u, last_v = commands[count - 1, 1], commands[count - 1, 2]
    if letter != LINE and letter == commands[count - 1, 0] and u * last_u + v * last_v > 0:
        return _add(commands, count - 1, letter, u + last_u, v + last_v)
    return _add(commands, count, letter, u, v)


@kernel
def _spell(commands: Ints2, text: Bytes1) -> int:
    """Fill `text`, and count its bytes."""
    length, implied = 0, 0
    for row in range(len(commands)):
        letter = commands[row, 0]
        follows_number = letter == implied
        if not follows_number:
            text[length] = letter
            length += 1
        implied = LINE if letter == MOVE else letter
        for column in range(2 if letter == DOWN else 1, 2 if letter == ACROSS else 3):
            if letter != CLOSE:
                length = _spell_number(text, length, commands[row, column], follows_number)
            follows_number = True
    return length


@inline
def _spell_number(text: Bytes1, start: int, number: int, follows_number: bool) -> int:
    text[start] = MINUS if number < 0 else SPACE
    length, power = start + int(number < 0 or follows_number), 1
    while power * 10 <= abs(number):
        power *= 10
    while power:
        text[length] = ZERO + abs(number) // power % 10
        length, power = length + 1, power // 10
    return length
