"""Somebody else's Mnestra store, set up as Supabase would, and a pooler to put before it."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from rumen.local.access import accepts_connections
from rumen.local.programs import POSTGRES
from rumen.local.unprivileged import postgres_account
from tests.support.servers import Servers
from tests.support.site import Site, eventually, free_port

LEVELS = ("017", "027", "036")
# conda-forge has no build of it. Debian puts it where only root's PATH looks.
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
_SCHEMA = Path(__file__).parent / "schema"
_WEB_ROLES = {"anon": "", "authenticated": "", "service_role": "BYPASSRLS"}


class Mnestra:
    """`site` runs as the owner, who is no superuser. `admin` is the superuser, in the same database."""

    def __init__(self, servers: Servers, site: Site):
        self.servers, self.site = servers, site
        self.admin = Site(dict(site.env), site.folder, forks=True)
        self.database = site.env.pop("RUMEN_NAMESPACE")
        self.roles: list[str] = []
        self.owner = self.add_role("owner", "REPLICATION")
        self.url = site.env["DATABASE_URL"] = self.url_as(self.owner)

    def add_role(self, name: str, attributes: str = "") -> str:
        # The shared Connect knows one password.
        password = urlsplit(self.admin.env["DATABASE_URL"]).password
        self.roles.append(role := f"{self.database}_{name}")
        self.servers.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{password}' {attributes}")
        return role

    def url_as(self, role: str, port: int | None = None) -> str:
        parts = urlsplit(self.admin.env["DATABASE_URL"])
        return parts._replace(netloc=f"{role}:{parts.password}@{parts.hostname}:{port or parts.port}").geturl()

    def build(self, level: str, *, original: bool) -> None:
        for role, attributes in _WEB_ROLES.items():
            with suppress(psycopg.errors.DuplicateObject, psycopg.errors.UniqueViolation):
                self.servers.sql(f"CREATE ROLE {role} {attributes}")
        web = ", ".join(_WEB_ROLES)
        self.admin.sql(
            f"ALTER DATABASE {self.database} OWNER TO {self.owner};"
            "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions;"
            "GRANT USAGE ON SCHEMA extensions TO PUBLIC;"
            + "".join(
                f"ALTER DEFAULT PRIVILEGES FOR ROLE {self.owner} GRANT ALL ON {kind} TO {web};"
                for kind in ("TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS")
            )
        )
        self.apply(*LEVELS[: LEVELS.index(level) + 1], *["original"] * original)

    @staticmethod
    def schema(name: str) -> str:
        return (_SCHEMA / f"{name}.sql").read_text()

    def apply(self, *names: str) -> None:
        for name in names:
            self.site.sql("SET LOCAL search_path = public, extensions;" + self.schema(name))

    def slots(self) -> dict[str, bool]:
        """Whether each has a reader."""
        return dict(
            self.servers.sql("SELECT slot_name, active FROM pg_replication_slots WHERE database = %s", [self.database])
        )

    def publications(self) -> list[str]:
        return [row["pubname"] for row in self.admin.sql("SELECT pubname FROM pg_publication")]

    def dump(self, *options: str) -> list[str]:
        """Sorted lines, since a row that was updated and put back has moved."""
        command = [POSTGRES.program("pg_dump"), "--restrict-key=same", *options, self.admin.env["DATABASE_URL"]]
        return sorted(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())

    def checksums(self, *, less=()) -> dict[str, str]:
        """Of each of the owner's rows."""
        tables = self.admin.sql(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename ~ '^memory_'"
        )
        query = "SELECT to_jsonb(t) ->> 'id' AS id, md5((to_jsonb(t) - %s::text[])::text) AS sum FROM {} t"
        return {
            f"{name} {row['id'] or row['sum']}": row["sum"]
            for name in (table["tablename"] for table in tables)
            for row in self.admin.sql(query.format(name), [[c.split(".")[1] for c in less if c.startswith(f"{name}.")]])
        }


@contextmanager
def mnestra_store(servers: Servers, folder: Path, level: str, *, original: bool):
    store = None
    try:
        with servers.site(folder, migrated=False) as site:
            store = Mnestra(servers, site)
            store.build(level, original=original)
            try:
                yield store
            finally:
                site.close()
                if store.slots():
                    site.ok("detach")
    finally:
        for role in store.roles if store else ():
            servers.sql(f"DROP ROLE {role}")


@contextmanager
def pgbouncer(store: Mnestra):
    """Yields the owner's URL through it. Each transaction may land on another server connection."""
    server, folder = urlsplit(store.url), store.site.folder
    port = free_port()
    (folder / "users.txt").write_text(f'"{store.owner}" "{server.password}"\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={server.hostname} port={server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\n"
        "server_round_robin = 1\nserver_reset_query_always = 1\nlog_connections = 0\nlog_disconnections = 0\n"
    )
    command = [*postgres_account(PGBOUNCER).wrapper, PGBOUNCER, "pgbouncer.ini"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            eventually(lambda: process.poll() is not None or accepts_connections(port))
            assert process.poll() is None, "PgBouncer did not start"
            yield store.url_as(store.owner, port)
        finally:
            process.kill()
