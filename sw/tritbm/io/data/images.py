"""Image files and folders of them, as 8-bit grey or colour."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from tritbm import limits
from tritbm.encoding import ImageSize
from tritbm.encoding.cells import Cells
from tritbm.errors import InputError, parameter
from tritbm.io.containers.stored import decoding
from tritbm.io.data.sources import Source, block_rows
from tritbm.samples import Bytes

# Pillow knows dozens of other formats, and hands some of them to outside programs.
_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]


class ImageSource(Source):
    """A row for each of the `files`. With no `size`, they must all have the same one."""

    are_images = True

    def __init__(self, name: str, files: list[Path], size: ImageSize | None, colour: bool) -> None:
        self.name, self.files, self.total, self.dtype = name, files, len(files), np.dtype(np.uint8)
        self.resizes, self.colour = size is not None, colour
        self.image_size = self.size = size or ImageSize(*read_image(files[0], colour).shape[1::-1])
        self.width = self.size.pixels * (3 if colour else 1)
        self.shape = (self.size.height, self.size.width, 3) if colour else None
        limits.check_sample_width(self.width, self.name)

    def blocks(self, limit: int | None = None) -> Iterator[Cells]:
        files, rows = self.files[:limit], block_rows(self.width)
        for start in range(0, len(files), rows):
            block = np.concatenate([self._read(file) for file in files[start : start + rows]])
            yield Cells(block, self.name, start)

    def _read(self, file: Path) -> Bytes:
        pixels = read_image(file, self.colour)
        if (size := ImageSize(*pixels.shape[1::-1])) == self.size:
            return pixels.reshape(1, -1)
        if not self.resizes:
            raise InputError(
                f"{file} is {size}, but {self.files[0]} is {self.size}. "
                f"Bring them to one size, with {parameter('size', tuple(self.size))}."
            )
        return self.size.resize(pixels[None])


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    too_large = InputError(
        f"{file} declares over {limits.MAX_IMAGE_PIXELS:,} pixels, the limit. Shrink it."
    )
    with decoding(file):
        try:
            with Image.open(file, formats=_FORMATS) as image:
                if image.width * image.height > limits.MAX_IMAGE_PIXELS:
                    raise too_large
                yield image
        except Image.DecompressionBombError:
            raise too_large from None


def read_image(file: Path, colour: bool) -> Bytes:
    """An image (H, W), or (H, W, 3), as a viewer shows it: upright, and over a white background."""
    with _opened(file) as image:
        if _is_a_stack(image):
            raise InputError(
                f"{file} is a stack of pages, but an image file is one sample. "
                "Save each page as a file of its own, or all of them as an array (N, H, W)."
            )
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):
            upright = Image.fromarray(_from_deep(np.asarray(upright), file))
        if upright.has_transparency_data:
            white = Image.new("RGBA", upright.size, "white")
            upright = Image.alpha_composite(white, upright.convert("RGBA"))
        return np.asarray(upright.convert("RGB" if colour else "L"))


def _is_a_stack(image: Image.Image) -> bool:
    """A page of another size is a mere thumbnail."""
    if image.format != "TIFF":
        return False
    sizes = [page.size for page in islice(ImageSequence.Iterator(image), 2)]
    image.seek(0)
    return sizes.count(sizes[0]) > 1


def _from_deep(pixels: np.ndarray, file: Path) -> Bytes:
    # Pillow's own conversion would clip these to a byte, which leaves a 16-bit picture white.
    white = 1 if pixels.dtype.kind == "f" else 65535
    if not 0 <= pixels.min() <= pixels.max() <= white:
        raise InputError(f"{file} has pixels outside 0…{white}. Save it with 8 or 16 bits.")
    return np.asarray(np.rint(pixels * (np.iinfo(np.uint8).max / white)), np.uint8)
