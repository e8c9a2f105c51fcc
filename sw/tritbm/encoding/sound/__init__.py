"""Sound: from a file or an array, through a bank of filters in integers, to rows of bytes."""

from tritbm.encoding.sound.bank import FilterBank

__all__ = ["FilterBank"]
