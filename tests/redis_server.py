"""A real Redis on loopback, which a test may kill and start again."""

import socket
import subprocess
import time
from contextlib import suppress

import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    def __init__(self, program, folder):
        self.program, self.folder, self.port = program, folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, retry=None, protocol=2)

    def start(self, *options):
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        kept = ["--save", "", "--appendonly", "yes", "--appendfsync", "no"]
        self.process = subprocess.Popen([self.program, *place, *kept, *options], stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(redis.RedisError):
                self.client.ping()
                return self
            time.sleep(0.01)
        raise RuntimeError("redis-server did not start.")

    def close(self):
        self.process.kill()
        self.process.wait()

    def on_disk(self):
        """Every command that it has been given to keep."""
        return b"".join(file.read_bytes() for file in self.folder.rglob("*") if file.is_file())
