"""The processes that do the work, so that the server stays live and any job can be stopped.

A job gives its answer in parts, and works on the next only when it is asked to. So a job that is no longer
wanted usually ends with the part in hand, and its process, which takes a second to start, is used again.
"""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable
from typing import Any

_PROCESSES = 2  # one takes the newest request while the other lets go of the last
_GRACE = 1.0  # seconds that an unwanted job has to finish its part, before its process is killed
_NEXT, _STOP = b"next", b"stop"


class WorkerLost(Exception):
    """Its process ended, as when the system runs out of memory."""


def _work(pipe: Any) -> None:
    """The worker's process. An empty part says that it has no job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server
    threading.Thread(target=_end_with_server, daemon=True).start()
    from reports.server import jobs

    jobs.warm_up()
    try:
        while True:
            pipe.send_bytes(b"")
            parts = jobs.answer(pipe.recv_bytes())
            for part in parts:
                pipe.send_bytes(part)
                if pipe.recv_bytes() == _STOP:
                    parts.close()
    except (EOFError, OSError):
        return


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(0)


class _Worker:
    """`reply` is the part that it is working on, or the last that it gave. None means that it has died."""

    def __init__(self) -> None:
        # Spawned on every system: Windows cannot fork, and a fork of a process with threads may hang.
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self.process = context.Process(target=_work, args=(other_end,), daemon=True)
        self.process.start()
        other_end.close()
        self.ask(None)

    def ask(self, message: bytes | None) -> None:
        self.reply = asyncio.get_running_loop().run_in_executor(None, self._exchange, message)

    def _exchange(self, message: bytes | None) -> bytes | None:
        try:
            if message is not None:
                self._pipe.send_bytes(message)
            return self._pipe.recv_bytes()
        except (EOFError, OSError):
            return None

    async def released(self) -> bool:
        """Ends its job. Is it fit for another?"""
        await asyncio.wait([self.reply], timeout=_GRACE)
        if self.reply.done() and self.reply.result():
            self.ask(_STOP)
            await asyncio.wait([self.reply], timeout=_GRACE)
        return self.reply.done() and self.reply.result() == b""


class Workers:
    def __init__(self, time_limit: float) -> None:
        self.time_limit = time_limit
        self._idle: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()  # the last used has the warmest caches
        self._all: set[_Worker] = set()
        self._chores: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        for _ in range(_PROCESSES):
            self._later(self._add())

    def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        while self._all:
            self._all.pop().process.kill()

    async def run(self, request: bytes, give: Callable[[bytes], Awaitable[None]]) -> None:
        """Gives each part of the answer. Raises `TimeoutError` or `WorkerLost`, and may be cancelled."""
        worker = await self._idle.get()
        while not worker.process.is_alive() and worker.reply.result() is not None:  # it died while idle
            self._later(self._replace(worker))
            worker = await self._idle.get()
        try:
            async with asyncio.timeout(self.time_limit):
                worker.ask(request)
                while part := await asyncio.shield(worker.reply):
                    await give(part)
                    worker.ask(_NEXT)
            if part is None:
                raise WorkerLost
        finally:
            self._later(self._take_back(worker))

    def _later(self, work: Any) -> None:
        chore = asyncio.create_task(work)
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)

    async def _add(self) -> None:
        self._all.add(worker := _Worker())
        await asyncio.shield(worker.reply)
        self._idle.put_nowait(worker)

    async def _take_back(self, worker: _Worker) -> None:
        if await worker.released():
            self._idle.put_nowait(worker)
        else:
            await self._replace(worker)

    async def _replace(self, worker: _Worker) -> None:
        if worker in self._all:  # and so the server is not closing
            self._all.remove(worker)
            worker.process.kill()
            await self._add()
