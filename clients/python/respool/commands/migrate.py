"""`respool migrate SOURCE TARGET`."""

import argparse
import dataclasses
import json
import re
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import BaseStore

from respool.commands import printable, users_object
from respool.connection import Connection
from respool.local import LocalConnection
from respool.moving.items import migrate_items
from respool.moving.report import Report
from respool.moving.threads import migrate_threads
from respool.saver import RespoolSaver
from respool.store import RespoolStore

_HELP = """Each of SOURCE and TARGET is one of:
  postgresql://...    a database of PostgresSaver and PostgresStore
  FILE.sqlite         a file of SqliteSaver and SqliteStore (also .db, .sqlite3 or sqlite:///FILE)
  http://...          a Respool server; its key is read from RESPOOL_API_KEY
  FOLDER              a Respool data folder
  MODULE:NAME         your own saver or store, with its serializer or its embedding model

The source is only read. Run it again to copy what has changed since, deletions included.

Examples:
  respool migrate postgresql://app@db/app respool-data
  respool migrate respool-data threads.sqlite --only threads"""
_OBJECT = re.compile(r"[\w.]+:[\w.]+")
_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_NO_VECTORS = (
    "the items were left, since a query would not find them without vectors of your model. Give a store "
    "that has your `index` as the target, by MODULE:NAME, and they are embedded as they are copied"
)


class Side(NamedTuple):
    saver: BaseCheckpointSaver[Any] | None
    store: BaseStore | None
    tables: Sequence[str] = ()


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "respool migrate",
        description="Copy threads and items between any two savers and stores.",
        epilog=_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("source", metavar="SOURCE")
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument("--only", choices=["threads", "items"], help="copy one kind only")
    parser.add_argument("--json", action="store_true", help="print the counts as one JSON object")
    arguments = parser.parse_args(words)
    try:
        reports = _migrate(arguments.source, arguments.target, arguments.only)
    except KeyboardInterrupt:
        sys.exit("respool: stopped; the same command goes on from here")
    except Exception as error:
        sys.exit(printable(f"respool: {error}"))
    _print(reports, arguments.json)
    return int(any(report.failures for report in reports.values()))


def _migrate(source_name: str, target_name: str, only: str | None) -> dict[str, Report]:
    own = {name: users_object(name) for name in (source_name, target_name) if _OBJECT.fullmatch(name)}
    savers = [each for each in own.values() if isinstance(each, BaseCheckpointSaver)]
    serde = savers[0].serde if savers else JsonPlusSerializer()
    reports = {}
    with ExitStack() as stack:
        source, target = (
            _own_side(name, own[name]) if name in own else _open(name, serde, is_source, stack)
            for name, is_source in ((source_name, True), (target_name, False))
        )
        if source.saver and target.saver and only != "items":
            _set_up(target.saver)
            reports["threads"] = migrate_threads(source.saver, target.saver, progress=True)
        if source.store and target.store and only != "threads":
            if "store_vectors" in source.tables and target_name not in own:
                reports["items"] = Report(failures={"store_vectors": _NO_VECTORS})
                return reports
            _set_up(target.store)
            reports["items"] = migrate_items(source.store, target.store, progress=True)
    if not reports:
        raise ValueError(f"the source holds no {only or 'threads or items'} that the target can take")
    return reports


def _set_up(backend: object) -> None:
    """Has it make its tables, if it has any."""
    if setup := getattr(backend, "setup", None):
        setup()


def _own_side(name: str, backend: object) -> Side:
    if isinstance(backend, BaseCheckpointSaver):
        return Side(backend, None)
    if isinstance(backend, BaseStore):
        return Side(None, backend)
    raise ValueError(f"{name} is a {type(backend).__name__}, and neither a saver nor a store")


def _open(name: str, serde: SerializerProtocol, is_source: bool, stack: ExitStack) -> Side:
    if name.startswith(("postgresql://", "postgres://")) or re.match(r"(host|dbname|user|service)=", name):
        return _open_postgres(name, serde, is_source, stack)
    if name.startswith("sqlite:///") or name.lower().endswith(_SQLITE_ENDINGS) or Path(name).is_file():
        return _open_sqlite(Path(name.removeprefix("sqlite:///")), serde, is_source, stack)
    if name.startswith(("http://", "https://")):
        connection = stack.enter_context(Connection(name))
    elif "://" in name:
        raise ValueError(
            f"{name.partition('://')[0]}:// is not known; give that saver or store by MODULE:NAME"
        )
    elif is_source and not Path(name, "FORMAT").exists():
        raise ValueError(f"there is no data folder or SQLite file at {name}")
    else:
        connection = stack.enter_context(LocalConnection(name))
    return Side(RespoolSaver(connection, serde=serde), RespoolStore(connection))


@contextmanager
def _importing(packages: str) -> Iterator[None]:
    """Only those who use a database have its packages."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}; this database needs: pip install {packages}") from error


def _open_postgres(address: str, serde: SerializerProtocol, is_source: bool, stack: ExitStack) -> Side:
    with _importing('langgraph-checkpoint-postgres "psycopg[binary]"'):
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.store.postgres import PostgresStore

    saver = stack.enter_context(PostgresSaver.from_conn_string(address))
    saver.serde = serde
    connection: Any = saver.conn
    if not is_source:
        return Side(saver, PostgresStore(connection))
    connection.execute("SET default_transaction_read_only = on")
    listed = connection.execute("SELECT relname FROM pg_class WHERE pg_table_is_visible(oid)")
    return _present(Side(saver, PostgresStore(connection), [row["relname"] for row in listed]))


def _open_sqlite(file: Path, serde: SerializerProtocol, is_source: bool, stack: ExitStack) -> Side:
    with _importing("langgraph-checkpoint-sqlite"):
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.store.sqlite import SqliteStore

    if is_source and not file.is_file():
        raise ValueError(f"there is no SQLite file at {file}")
    uri = f"{file.absolute().as_uri()}?mode={'ro' if is_source else 'rwc'}"
    connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True, isolation_level=None)))
    saver, store = SqliteSaver(connection, serde=serde), SqliteStore(connection)
    if not is_source:
        return Side(saver, store)
    saver.is_setup = store.is_setup = True  # which would write
    saver._has_task_path = any(
        row[1] == "task_path" for row in connection.execute("PRAGMA table_info(writes)")
    )
    return _present(
        Side(saver, store, [name for (name,) in connection.execute("SELECT name FROM sqlite_master")])
    )


def _present(side: Side) -> Side:
    saver = side.saver if "checkpoints" in side.tables else None
    return Side(saver, side.store if "store" in side.tables else None, side.tables)


def _print(reports: dict[str, Report], as_json: bool) -> None:
    if as_json:
        print(json.dumps({kind: dataclasses.asdict(report) for kind, report in reports.items()}))
        return
    for kind, report in reports.items():
        for name, reason in report.failures.items():
            print(printable(f"{name}: {reason}"), file=sys.stderr)
        if any("Unknown serialization type" in reason for reason in report.failures.values()):
            print("For an encrypting or custom serializer, give your saver by MODULE:NAME.", file=sys.stderr)
        counts = f"{report.copied} copied and verified, {report.unchanged} up to date"
        print(f"{kind.capitalize()}: {counts}, {report.deleted} deleted, {len(report.failures)} failed")
        if report.erased:
            print(f"{report.erased} that were erased in Respool were left out. Erase them in the source too.")
        if report.kept:
            print(f"{report.kept} that the source no longer has were kept, as it seems to have been cleared.")
