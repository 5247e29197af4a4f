"""The programs that run the exports. The database servers are private to the test run."""

import os
import pwd
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from tests.export import consumers

STARTUP_SECONDS = 60


def program(name, *folders):
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextmanager
def server_home(account):
    """A folder, and how to run a server in it. Neither server agrees to run as root."""
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            user = pwd.getpwnam(account)
            os.chown(folder, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        yield folder, options


@contextmanager
def serving(command, options, connect, not_ready):
    server = subprocess.Popen(command, **options)
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while True:
            try:
                connection = connect()
                break
            except not_ready:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        with connection:
            yield connection
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="session")
def postgresql():
    psycopg = pytest.importorskip("psycopg")
    initdb = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve()
    with server_home("postgres") as (folder, options):
        setup = ["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([initdb, *setup], check=True, **options)
        command = [initdb.with_name("postgres"), "-D", "data", "-F", "-k", folder, "-p", "5432"]
        command += ["-c", "listen_addresses=", "-c", "jit=off", "-c", "timezone=Asia/Tokyo"]

        def connect():
            return psycopg.connect(
                host=folder, port=5432, user="test", dbname="postgres", autocommit=True
            )

        with serving(command, options, connect, psycopg.OperationalError) as connection:
            yield consumers.Database("postgresql", connection.cursor())


@pytest.fixture(scope="session")
def mysql():
    pymysql = pytest.importorskip("pymysql")
    server = program("mariadbd", "/usr/sbin")
    with server_home("mysql") as (folder, options):
        socket = f"{folder}/socket"
        command = [server, "--no-defaults", f"--datadir={folder}", f"--socket={socket}"]
        command += ["--skip-networking", "--skip-grant-tables", "--skip-innodb"]
        command += ["--default-storage-engine=MyISAM", "--default-tmp-storage-engine=MyISAM"]

        def connect():
            return pymysql.connect(unix_socket=socket, user="test", charset="utf8mb4")

        with serving(command, options, connect, pymysql.OperationalError) as connection:
            cursor = connection.cursor()
            cursor.execute("CREATE DATABASE trees CHARACTER SET utf8mb4")
            cursor.execute("USE trees")
            yield consumers.Database("mysql", cursor)


@pytest.fixture(scope="session")
def sqlite():
    connection = pytest.importorskip("sqlite3").connect(":memory:")
    yield consumers.Database("sqlite", connection.cursor())
    connection.close()


@pytest.fixture(scope="session")
def duckdb():
    with pytest.importorskip("duckdb").connect() as connection:
        yield consumers.Database("duckdb", connection)


@pytest.fixture
def python():
    return consumers.run_python


@pytest.fixture
def onnx():
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    return consumers.run_onnx


@pytest.fixture(scope="session")
def pmml():
    pypmml = pytest.importorskip("pypmml")
    program("java")
    yield consumers.run_pmml
    pypmml.Model.close()


@pytest.fixture(scope="session")
def jpmml():
    backend = pytest.importorskip("jpmml_evaluator.py4j").Py4JBackend
    program("java")
    yield partial(consumers.run_jpmml, backend())
    backend.destroyGateway()


@pytest.fixture
def onnx_reference():
    pytest.importorskip("onnx")
    return consumers.run_onnx_reference


@pytest.fixture(params=consumers.DIALECTS)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[*consumers.DIALECTS, "python", "onnx", "onnx_reference", "pmml", "jpmml"])
def target(request):
    return request.param


@pytest.fixture
def consumer(request, target):
    return request.getfixturevalue(target)
