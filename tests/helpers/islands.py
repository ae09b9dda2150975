"""Islands of one color, found by plain flood fill."""

import numpy as np


def island_at(image, start):
    """The pixels of one island, and the colors that border it."""
    island, border, pending = {start}, set(), [start]
    while pending:
        y, x = pending.pop()
        for place in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= place[0] < image.shape[0] and 0 <= place[1] < image.shape[1]:
                if image[place] != image[start]:
                    border.add(int(image[place]))
                elif place not in island:
                    island.add(place)
                    pending.append(place)
    return island, border


def islands(image):
    seen = set()
    for place in np.ndindex(image.shape):
        if place not in seen:
            island, border = island_at(image, place)
            seen |= island
            yield tuple(np.transpose(list(island))), image[place], border
