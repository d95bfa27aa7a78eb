"""The cluster under test: its settings, models, small disk, processes and log."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from cluster import Cluster
from session import Session

# Far above any step on a loaded machine, so that no engine is taken for hung by mistake.
STALL_SECONDS = 10
# Too small for all connections at once, so that requests wait and are preempted.
KV_CACHE_SIZES = ["48MB", "96MB"]
MODELS = {"small": "135m-q8_0.gguf", "draft": "135m-q4_0.gguf", "embedder": "minilm-q8_0.gguf"}
SPARE_FILES = ["minilm-f16.gguf", "minilm-q8_0.gguf"]


def settings_for(disk: Path, connections: int) -> list[str]:
    return [
        f"infer.model_directory={disk}/models",
        f"infer.stall_timeout={STALL_SECONDS}s",
        f"infer.kv_cache_size={KV_CACHE_SIZES[0]}",
        "infer.kv_idle_release=1s",
        f"max_connections={2 * connections + 40}",
        "max_worker_processes=16",
        "client_connection_check_interval=500ms",
        "temp_tablespaces=small_disk",
        "log_line_prefix=%n %e ",
        "fsync=off",
    ]


@dataclass
class LogLine:
    time: float
    sqlstate: str
    level: str
    text: str  # with its detail


class Server:
    """The models "small" and "embedder" stay.  "twin" answers as "small" does, on another engine,
    and "spare" is a copy that infer makes on the small disk.  Those two come and go."""

    def __init__(self, cluster: Cluster, admin: Session, disk: Path) -> None:
        self.cluster = cluster
        self.admin = admin
        self.disk = disk
        self._folder = Path(admin.value("SHOW data_directory")).parent
        self.postmaster = psutil.Process(psutil.Process(admin.pid).ppid())
        owner = self._folder.stat()
        for folder in disk / "models", disk / "temporary":
            folder.mkdir()
            os.chown(folder, owner.st_uid, owner.st_gid)
        admin.run(f"CREATE TABLESPACE small_disk LOCATION '{disk}/temporary'")
        for name, file in MODELS.items():
            (disk / "models" / file).symlink_to(self._folder / "models" / file)
            admin.run("SELECT infer_add_model(%s, %s)", name, file)
        self.add_twin(admin)
        self.add_spare(admin, SPARE_FILES[0])

    def add_twin(self, session: Session) -> None:
        add = "SELECT infer_add_model('twin', %s, options => %s, replace => true)"
        session.run(add, MODELS["small"], '{"context_length": 512}')

    def add_spare(self, session: Session, file: str) -> None:
        add = "SELECT infer_add_model('spare', %s, replace => true)"
        session.run(add, str(self._folder / "models" / file))

    def change_setting(self, session: Session, name: str, value: str) -> None:
        session.run(f"ALTER SYSTEM SET {name} = '{value}'")
        session.run("SELECT pg_reload_conf()")

    def process(self, session: Session, backend_type: str) -> psutil.Process | None:
        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = %s"
        for (pid,) in session.run(query, backend_type):
            with suppress(psutil.NoSuchProcess):
                return psutil.Process(pid)
        return None

    def engines(self, session: Session) -> list[psutil.Process]:
        """Going by the name leaves out a child that has yet to leave the worker's memory."""
        worker = self.process(session, "infer worker")
        with suppress(psutil.NoSuchProcess):
            children = worker.children() if worker else []
            return [child for child in children if child.name() == "infer-engine"]
        return []

    def files(self) -> list[str]:
        paths = (path.relative_to(self.disk) for path in self.disk.rglob("*") if path.is_file())
        return sorted(str(path) for path in paths)

    def disk_bytes(self) -> int:
        """Counts the files that are removed but still open, if the disk is our own."""
        return shutil.disk_usage(self.disk).used if self.disk.is_mount() else 0

    @property
    def log_file(self) -> Path:
        return self._folder / "server.log"

    def log(self) -> list[LogLine]:
        lines: list[LogLine] = []
        for line in self.log_file.read_text(errors="replace").splitlines():
            if match := re.match(r"([\d.]+) (\w{5}) ([A-Z]+):  (.*)", line):
                if match[3] == "DETAIL":
                    lines[-1].text += " " + match[4]
                else:
                    lines.append(LogLine(float(match[1]), match[2], match[3], match[4]))
        return lines
