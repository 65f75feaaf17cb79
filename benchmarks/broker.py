"""A real Mosquitto on loopback, and a sensor's view of it."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.running import eventually, free_port


def program(name):
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    assert found, f"{name} is not installed: run scripts/system-packages mosquitto"
    return found


class Mosquitto:
    def __init__(self, folder, settings):
        self.port, self.process = free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        settings = {
            "user": getpass.getuser(),
            "listener": f"{self.port} 127.0.0.1",
            "allow_anonymous": "true",
            "persistence": "true",
            "persistence_location": f"{folder}/",
            "max_queued_messages": 0,
            "set_tcp_nodelay": "true",
            "log_dest": "none",
        } | settings
        self._file = Path(folder) / "mosquitto.conf"
        self._file.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self._file])
        eventually(self._answers)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def save(self):
        """Write the state to disk, as it does by itself now and then."""
        (file := self._file.with_name("mosquitto.db")).unlink(missing_ok=True)
        self.process.send_signal(signal.SIGUSR1)
        eventually(file.exists)

    def _answers(self):
        assert self.process.poll() is None, "Mosquitto did not start"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def peer(self, *topics, prepare=None):
        """A client that keeps the newest payload of each of the topics."""
        peer = Peer()
        if prepare:
            prepare(peer)
        peer.connect("127.0.0.1", self.port)
        peer.loop_start()
        try:
            for topic in topics:
                peer.subscribe(topic, qos=1)
            peer.send("ping", b"")  # Once this is answered, retained messages have come.
            peer.send("ping", b"")
            yield peer
        finally:
            peer.disconnect()
            peer.loop_stop()


class Peer(Client):
    def __init__(self):
        super().__init__(CallbackAPIVersion.VERSION2)
        self.newest = newest = {}
        self.on_message = lambda _, __, message: newest.update({message.topic: message.payload})

    def send(self, topic, *payloads, qos=1, retain=False):
        """Returns once the broker has them all."""
        for sent in [self.publish(topic, payload, qos, retain) for payload in payloads]:
            sent.wait_for_publish(60)


@contextmanager
def mosquitto(**settings):
    with ExitStack() as stack:
        broker = Mosquitto(stack.enter_context(tempfile.TemporaryDirectory()), settings)
        broker.start()
        stack.callback(broker.stop)
        yield broker
