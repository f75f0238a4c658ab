"""Counting a byte in each line of a large text, with one bit for each byte and 64 bytes to a step."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from mmap import mmap
from typing import TypeVar

import numpy as np

from derive.codegen.blocks import threads

T = TypeVar("T")
Text = bytes | mmap

BYTES, LINES = 1 << 20, 1 << 16  # in a block, which stays in the cache; multiples of 64


def in_blocks(function: Callable[[slice], T], length: int, step: int) -> list[T]:
    """`function` of each block of a range, on all cores if there are many blocks."""
    blocks = [slice(at, min(at + step, length)) for at in range(0, max(length, 1), step)]
    share = -(-len(blocks) // threads())
    if len(blocks) < 4:
        return list(map(function, blocks))
    with ThreadPoolExecutor(threads()) as pool:
        runs = pool.map(lambda at: list(map(function, blocks[at : at + share])), range(0, len(blocks), share))
        return [result for run in runs for result in run]


def is_ascii(data: Text) -> bool:
    array = np.frombuffer(data, np.uint8)
    return all(in_blocks(lambda block: array[block].max(initial=0) < 128, len(array), BYTES))


def line_starts(data: Text) -> np.ndarray:
    """The offset of each line, and last that of the end."""
    array = np.frombuffer(data, np.uint8)

    def after_ends(block: slice) -> np.ndarray:
        ends = array[block] == 10
        packed = np.packbits(ends, bitorder="little")
        places = np.flatnonzero(packed != 0)
        lower = (held := packed.take(places)) - 1
        # Unless two lines end within eight bytes, only an eighth as many entries need be searched.
        found = np.flatnonzero(ends) if (held & lower).any() else (places << 3) + np.bitwise_count(lower)
        return found + (block.start + 1)

    return np.concatenate([[0], *in_blocks(after_ends, len(array), BYTES)])


def bitmap(data: Text, character: str) -> np.ndarray:
    """Words in which bit i is set where byte i is `character`."""
    array, packed = np.frombuffer(data, np.uint8), np.zeros(len(data) // 64 * 8 + 8, np.uint8)

    def pack(block: slice) -> None:
        bits = np.packbits(array[block] == ord(character), bitorder="little")
        packed[block.start // 8 :][: len(bits)] = bits

    in_blocks(pack, len(array), BYTES)
    return packed.view("<u8")


def count_before(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The number of set bits before each offset."""
    through = np.cumsum(np.bitwise_count(words), dtype=np.uint32)

    def count(block: slice) -> np.ndarray:
        word, bit = offsets[block] >> 6, (offsets[block] & 63).view(np.uint64)
        return through.take(word) - np.bitwise_count(words.take(word) >> bit)

    return np.concatenate(in_blocks(count, len(offsets), LINES))


def bits_at(words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    def look(block: slice) -> np.ndarray:
        held = words.view(np.uint8).take(offsets[block] >> 3)
        return (held >> (offsets[block].astype(np.uint8) & 7) & 1).view(bool)

    return np.concatenate(in_blocks(look, len(offsets), LINES))


def between(quotes: np.ndarray) -> np.ndarray:
    """The bits from each opening quote to its closing one: a running exclusive or."""
    inside = quotes.copy()

    def spread(block: slice) -> None:
        for shift in (1, 2, 4, 8, 16, 32):
            inside[block] ^= inside[block] << shift

    in_blocks(spread, len(inside), LINES)
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    return inside
