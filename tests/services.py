"""Real servers on loopback, started and stopped by whoever needs them."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import pytest

ROOT = Path(__file__).parent.parent


def need(program, *other_names):
    """The program's path. Without it a test is skipped, except in CI."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([*map(str, debian), os.environ["PATH"]])
    found = next(filter(None, (shutil.which(name, path=path) for name in (program, *other_names))), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(check, seconds=60, errors=()):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*errors):
            if result := check():
                return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} seconds for {check.__qualname__}")
        time.sleep(0.05)


class Process:
    """A program with its children, which can be killed and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], Path(log), options

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()


class Redis(Process):
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [need("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(command, Path(folder) / "redis.log", cwd=folder)

    def start(self):
        super().start()
        eventually(
            lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None, errors=[OSError]
        )
        return self


class Postgres(Process):
    def __init__(self, *settings):
        initdb, postgres = need("initdb"), need("postgres")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="assay-postgres-")), free_port()
        self.url = f"postgres://assay@127.0.0.1:{self.port}/postgres"
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options["user"] = pwd.getpwnam("nobody").pw_uid
            shutil.chown(self.folder, options["user"])
        create = [
            initdb,
            "--no-sync",
            "--auth=trust",
            "--username=assay",
            "--encoding=UTF8",
            "--no-locale",
            "data",
        ]
        subprocess.run(create, check=True, capture_output=True, **options)
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", *settings]
        super().__init__(command, self.folder / "postgres.log", **options)

    def start(self):
        super().start()
        eventually(lambda: psycopg.connect(self.url).close() is None, errors=[psycopg.OperationalError])
        return self

    def kill(self):
        """Stops at once with no checkpoint, so that the next start recovers as from a crash."""
        self.popen.send_signal(signal.SIGQUIT)
        self.popen.wait()

    def __exit__(self, *error):
        self.kill()
        shutil.rmtree(self.folder)


class Install(ExitStack):
    """Assay as an operator runs it: its own data folder, its commands and its processes."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        settings = ("ASSAY_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
        self.env |= {"ASSAY_DATA_DIR": str(self.folder / "data"), "PYTHONPATH": str(ROOT), **environment}

    def with_postgres(self):
        self.postgres = self.enter_context(Postgres())
        self.env["DATABASE_URL"] = self.postgres.url
        return self

    def with_redis(self):
        self.redis = self.enter_context(Redis(self.folder))
        self.env["REDIS_URL"] = self.redis.url
        return self

    def run(self, *arguments, check=True):
        command = [sys.executable, "-m", "assay", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def spawn(self, *arguments):
        command, log = [sys.executable, "-m", "assay", *arguments], self.folder / f"{arguments[0]}.log"
        return self.enter_context(Process(command, log, env=self.env, cwd=self.folder))

    def serve(self):
        self.web = self.spawn("serve", "--port", self.port)
        self.wait_for_web()
        return self

    def wait_for_web(self):
        def answers():
            assert self.web.popen.poll() is None, self.web.log.read_text()
            return httpx.get(f"{self.url}/healthz", timeout=30).status_code

        eventually(answers, 120, errors=[httpx.TransportError])

    def client(self, role="admin"):
        token = self.run("token", "create", "--name", role, "--role", role).stdout.strip()
        headers = {"Authorization": f"Bearer {token}"}
        return self.enter_context(httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=300))

    def browser(self, role, *options):
        """Signed in, by the link that `assay user create` prints."""
        link = self.run("user", "create", "--email", f"{role}@example.com", "--role", role, *options).stdout
        browser, path = (
            self.enter_context(httpx.Client(base_url=self.url, timeout=300)),
            httpx.URL(link.strip()).raw_path.decode(),
        )
        browser.get(path)
        form = dict.fromkeys(["password1", "password2"], "a long enough password")
        browser.post(path, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        return browser


if __name__ == "__main__":
    # Runs a command with a throwaway PostgreSQL in DATABASE_URL.
    # Tests never commit, so autovacuum would record their tables as empty, and spoil the query plans.
    with Postgres("-F", "-c", "autovacuum=off") as database:
        status = subprocess.run(sys.argv[1:], env={**os.environ, "DATABASE_URL": database.url}).returncode
    sys.exit(status)
