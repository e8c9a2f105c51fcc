"""The widths that every form of the filter bank shares."""

FRACTION_BITS = 14
"""Of the coefficients."""

FLOOR_BITS, STEP_BITS = 8, 3
"""A frame's sum starts from 2^8, and each doubling of it adds 2^3 to its byte."""

SUM_BITS = 29

FORMULA = (
    f"for each band and sample x: y = x - x2 + ((a * y1 - b * y2) >> {FRACTION_BITS}), where x2, "
    "y1 and y2 are from so many samples before, and 0 at first; for each frame of `hop` samples: "
    f"s = {1 << FLOOR_BITS} + the sum of |y|, e = floor(log2(s)), "
    f"byte = {1 << STEP_BITS} * (e - {FLOOR_BITS + 1}) + (s >> (e - {STEP_BITS}))"
)
