"""Running the app on a loopback port until it is told to stop."""

import errno
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import DatabaseError, InputError
from ..core.extras import require
from ..database import Database


def serve(path: Path, port: int, images: Path | None, ready: Callable[[str], object]) -> None:
    """Serve a database until SIGINT or SIGTERM, and then close it. `ready` gets the address."""
    for module in ("starlette", "uvicorn"):
        require(module, "app", "serve")
    if not path.exists():
        raise DatabaseError(f"there is no database {path}")
    stop = threading.Event()
    with Database(path) as db, running(db, port, [images] if images else [Path(), path.parent]) as address:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        ready(address)
        while not stop.wait(0.5):  # on Windows a wait without an end takes no signal
            pass


@contextmanager
def running(db: Database, port: int = 0, folders: Sequence[Path] = (Path(),)) -> Iterator[str]:
    """Serve in a thread for the length of a `with` block, and give the address. Port 0 is any free one."""
    import uvicorn

    from .routes import application
    from .workspace import Workspace

    if not len(db):
        raise InputError(f"{db.path} holds no items")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(f"port {port} is in use; choose another, or leave --port out") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        config = uvicorn.Config(
            application(Workspace(db, folders), token),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        finally:
            server.should_exit = True
            thread.join()
