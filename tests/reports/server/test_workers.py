"""A job can always be stopped, and the next is answered. A suspended process stands for an endless job."""

import asyncio
import json
import os
import signal

import pytest

from reports.server import app, workers

REQUEST = b"objective=x'*A*x\n[]\n"


async def call(pool, hang_up_after=None):
    """The parts of an answer, as the browser gets them. It may hang up after some."""
    parts, events = [], asyncio.Queue()
    events.put_nowait({"type": "http.request", "body": REQUEST})

    async def send(event):
        parts.extend(map(json.loads, event.get("body", b"").splitlines()))
        if len(parts) == hang_up_after:
            events.put_nowait({"type": "http.disconnect"})

    headers = [(b"host", b"localhost")]
    scope = {"type": "http", "method": "POST", "path": "/run", "headers": headers, "query_string": b""}
    await app.application(pool)(scope, events.get, send)
    return parts


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="A process cannot be suspended here")
def test_a_job_is_stopped_in_every_way_and_the_next_is_answered(monkeypatch):
    monkeypatch.setattr(workers, "_PROCESSES", 1)

    async def only_process(pool):
        worker = await pool._idle.get()
        pool._idle.put_nowait(worker)
        return worker.process

    async def trials(pool):
        whole, first = await call(pool), await only_process(pool)
        assert "Generated code" in whole[-1]["html"]

        monkeypatch.setattr(workers, "_GRACE", 60)
        assert len(await call(pool, hang_up_after=1)) < len(whole)
        assert await call(pool) == whole, "nothing is left over from the job that was dropped"
        assert await only_process(pool) is first, "a job that lets go costs no process"
        monkeypatch.setattr(workers, "_GRACE", 0.05)

        os.kill(first.pid, signal.SIGSTOP)
        assert await call(pool, hang_up_after=0) == []
        second = await only_process(pool)
        assert first.exitcode == -signal.SIGKILL

        os.kill(second.pid, signal.SIGSTOP)
        pool.time_limit = 0.05
        assert "Stopped after 0.05 seconds" in (await call(pool))[-1]["problem"]
        third, pool.time_limit = await only_process(pool), 60
        assert second.exitcode == -signal.SIGKILL

        os.kill(third.pid, signal.SIGSTOP)
        asyncio.get_running_loop().call_later(0.05, third.kill)
        assert "has ended" in (await call(pool))[-1]["problem"]
        assert await call(pool) == whole

    async def with_pool():
        pool = workers.Workers(time_limit=60)
        pool.start()
        try:
            await asyncio.wait_for(trials(pool), 200)
        finally:
            pool.close()

    asyncio.run(with_pool())
