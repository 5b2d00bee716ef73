"""Rasterises hundreds of thousands of markers in a few milliseconds."""

import numpy as np

from nedviewer.support.arrays import Array, Floats, Ints
from nedviewer.support.jit import kernel


@kernel
def rasterise_markers(
    image: Array, top: int, bottom: int, columns: Ints, rows: Ints, sprite_indices: Ints, sprites: Array, radii: Ints
) -> None:
    """Redraw rows `top` to `bottom` of `image`, with `sprites[sprite_indices[i]]` centred on `columns[i]`, `rows[i]`.

    `image` (height, width) and `sprites` (sprite_count, size, size) are premultiplied ARGB. Sprite k is transparent
    beyond `radii[k]`. Later sprites are drawn on top, and a negative index is skipped.
    """
    width, max_radius = image.shape[1], sprites.shape[1] // 2
    image[top:bottom] = 0
    # One bit per sprite and pixel, so that coincident markers are drawn once.
    occupancy = np.zeros((bottom - top + 2 * max_radius, width + 2 * max_radius), np.uint32)
    visible_points = np.empty(len(rows), np.int32)
    starts = np.zeros(len(sprites) + 1, np.int64)
    visible_count = 0
    for point in range(len(rows)):
        row, column = rows[point] - top + max_radius, columns[point] + max_radius
        if 0 <= row < occupancy.shape[0] and 0 <= column < occupancy.shape[1] and sprite_indices[point] >= 0:
            bit = 1 << sprite_indices[point]
            if not occupancy[row, column] & bit:
                occupancy[row, column] |= bit
                visible_points[visible_count] = point
                starts[sprite_indices[point] + 1] += 1
                visible_count += 1
    for sprite_index in range(len(sprites)):
        starts[sprite_index + 1] += starts[sprite_index]
    sorted_points = np.empty(visible_count, np.int32)
    for index in visible_points[:visible_count]:
        sorted_points[starts[sprite_indices[index]]] = index
        starts[sprite_indices[index]] += 1
    for index in sorted_points:
        sprite_index, row, column = sprite_indices[index], rows[index], columns[index]
        radius = radii[sprite_index]
        for y in range(max(row - radius, top), min(row + radius + 1, bottom)):
            for x in range(max(column - radius, 0), min(column + radius + 1, width)):
                source = np.int64(sprites[sprite_index, y - row + max_radius, x - column + max_radius])
                destination, transparency = np.int64(image[y, x]), 256 - (source >> 24)
                red_blue = ((destination & 0xFF00FF) * transparency >> 8) & 0xFF00FF
                alpha_green = ((destination >> 8 & 0xFF00FF) * transparency) & 0xFF00FF00
                image[y, x] = source + red_blue + alpha_green


def to_pixel_indices(pixels: Floats, origin: float, pixel_ratio: float) -> Ints:
    """Return logical `pixels` as int16 device pixels from `origin`, scaled by `pixel_ratio`.

    NaN and overflowing values are clamped to an index outside any image.
    """
    limit = 30_000
    scaled = np.multiply(pixels - origin, pixel_ratio, dtype=np.float32)
    return np.fmin(np.fmax(scaled, -limit, out=scaled), limit, out=scaled).astype(np.int16)


def warm_up() -> None:
    """Compile the kernel, or load it from the cache."""
    no_points, sprites = np.zeros(0, np.int16), np.zeros((1, 1, 1), np.uint32)
    rasterise_markers(sprites[0].copy(), 0, 1, no_points, no_points, np.zeros(0, np.int8), sprites, np.zeros(1, int))
