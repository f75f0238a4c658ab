"""Counting a byte in each line of a large text, with one bit for each byte and 64 bytes to a step."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

_BLOCK = 1 << 18  # Stays in the cache, and is a multiple of 64.


def line_starts(data: bytes) -> np.ndarray:
    """The offset of each line, and last that of the end."""
    return np.concatenate([[0], *(np.flatnonzero(block == 10) + (at + 1) for at, block in _blocks(data))])


def bitmap(data: bytes, character: str) -> np.ndarray:
    """Words in which bit i is set where byte i is `character`."""
    packed = np.zeros(len(data) // 64 * 8 + 8, np.uint8)
    for at, block in _blocks(data):
        bits = np.packbits(block == ord(character), bitorder="little")
        packed[at // 8 : at // 8 + len(bits)] = bits
    return packed.view("<u8")


def count_before(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The number of set bits before each offset."""
    through = np.cumsum(np.bitwise_count(words), dtype=np.uint32)
    word = offsets >> 6
    return through[word] - np.bitwise_count(words[word] >> (offsets.astype(np.uint8) & 63))


def between(quotes: np.ndarray) -> np.ndarray:
    """The bits from each opening quote to its closing one: a running exclusive or."""
    inside = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    return inside


def _blocks(data: bytes) -> Iterator[tuple[int, np.ndarray]]:
    array = np.frombuffer(data, np.uint8)
    return ((at, array[at : at + _BLOCK]) for at in range(0, len(array), _BLOCK))
