"""A real Neo4j Community server on the loopback interface, for the tests and the benchmark."""

import secrets
import socket
import subprocess
import time
from contextlib import contextmanager

import neo4j
from tools import classpath, needs

ARTIFACT = "org.neo4j:neo4j:5.26.12"
SETTINGS = {
    "dbms.usage_report.enabled": "false",
    "server.bolt.telemetry.enabled": "false",
    "server.default_listen_address": "127.0.0.1",
    "server.default_advertised_address": "127.0.0.1",
    "server.http.enabled": "false",
    "server.https.enabled": "false",
    "dbms.routing.enabled": "false",
    "dbms.security.auth_enabled": "true",
    "db.tx_log.preallocate": "false",
    "server.config.strict_validation.enabled": "true",  # a setting that it does not know stops the server
}


@contextmanager
def started(home, java=("-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"), cache="128m"):
    """The port and the password of a new server in the folder `home`. Its user is neo4j."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    own = {f"server.bolt.{role}_address": f"127.0.0.1:{port}" for role in ("listen", "advertised")}
    settings = SETTINGS | own | {"server.memory.pagecache.size": cache}
    (home / "neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    line = [
        needs("java"),
        *java,
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "-cp",
        classpath(ARTIFACT),
        "org.neo4j.server.CommunityEntryPoint",
    ]
    with open(home / "output", "wb") as output:
        line += [f"--home-dir={home}", f"--config-dir={home}", "--console-mode"]
        process = subprocess.Popen(line, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 300
        while "Started." not in (said := (home / "output").read_text()):
            assert process.poll() is None and time.monotonic() < deadline, said
            time.sleep(0.2)
        password = secrets.token_hex(12)
        with connect(port, "neo4j") as driver, driver.session(database="system") as session:
            session.run("ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new", new=password).consume()
        yield port, password
    finally:
        process.kill()
        process.wait()


def connect(port, password):
    return neo4j.GraphDatabase.driver(
        f"bolt://127.0.0.1:{port}",
        auth=("neo4j", password),
        telemetry_disabled=True,
        notifications_min_severity="OFF",
    )
