"""Records of whole numbers, as the program packs them and the gateware takes them apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, Self

import numpy as np
from amaranth import Const, Shape, Value

from tritbm.samples import Bytes


@dataclass(frozen=True)
class Record:
    """The values that each field can take. One that has a single value takes no bits."""

    fields: Mapping[str, range]

    @classmethod
    def holding(cls, records: Iterable[Mapping[str, Any]]) -> Self:
        """The narrowest for these `records`, whose fields are numbers or arrays of them."""
        ends: dict[str, list[int]] = {}
        for record in records:
            for name, values in record.items():
                found = [values] if isinstance(values, int) else [values.min(), values.max()]
                ends.setdefault(name, []).extend(map(int, found))
        return cls({name: range(min(own), max(own) + 1) for name, own in sorted(ends.items())})

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return {name: Shape.cast(a) for name, a in self.fields.items() if a.stop > a.start + 1}

    @property
    def bits(self) -> int:
        return sum(shape.width for shape in self.shapes.values())

    def varies(self, name: str) -> bool:
        """Whether a field is ever anything but 0."""
        return self.fields.get(name, range(1)) != range(1)

    def beyond(self, other: "Record") -> str | None:
        """A field that has values which `other` cannot hold."""
        for name, own in self.fields.items():
            room = other.fields.get(name, range(1))
            if own.start < room.start or own.stop > room.stop:
                return name
        return None

    def pack(self, records: Iterable[Mapping[str, Any]], count: int | None = None) -> Bytes:
        """A row of bytes for each record or, with a `count`, for each row of one's arrays."""
        records = list(records)
        packed, at = np.zeros(count or len(records), object), 0
        for name, shape in self.shapes.items():
            values = np.ravel(np.array([record.get(name, 0) for record in records], object))
            packed += values % 2**shape.width << at
            at += shape.width
        rows = b"".join(number.to_bytes(ceil(at / 8), "little") for number in packed)
        return np.frombuffer(rows, np.uint8).reshape(len(packed), ceil(at / 8))

    def unpack(self, bits: Value) -> "Fields":
        fields, at = Fields({name: Const(own.start) for name, own in self.fields.items()}), 0
        for name, shape in self.shapes.items():
            field = bits[at : at + shape.width]
            fields[name] = field.as_signed() if shape.signed else field
            at += shape.width
        return fields


class Fields(dict[str, Value]):
    """A record's wires. A field that no operation needs is 0."""

    def __missing__(self, name: str) -> Value:
        return Const(0, 1)
