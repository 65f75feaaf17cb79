"""One connection to the broker, on which a message is acknowledged only when told to be.

aiomqtt acknowledges a message as soon as it is read, and hides its DUP flag. So this reaches the
paho client underneath for those two things.
"""

import asyncio
import contextlib
import math
import socket
from collections.abc import AsyncIterator, Iterable
from typing import Any

import aiomqtt
from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from bearingwatch.models.sequencing import REMEMBERED_FRAMES
from bearingwatch.workers.mqtt.broker import Broker

# The broker sends no more than this ahead of our acknowledgements, and may send them all again.
RECEIVE_MAXIMUM = REMEMBERED_FRAMES // 2
# Nothing holds back QoS 0, so past this much waiting it is dropped.
MAX_WAITING_BYTES = 64 * 2**20
MAX_WAITING_MESSAGES = 4096
# Outlasts a holiday's outage, yet an installation that is gone does not queue for ever.
SESSION_SECONDS = 14 * 86400
# The broker publishes the last will after one and a half times this of silence.
KEEP_ALIVE_SECONDS = 10
ANSWER_SECONDS = 10.0
ONLINE, OFFLINE = b"online", b"offline"


class Connection(aiomqtt.Client):
    def __init__(self, broker: Broker, client_id: str) -> None:
        session = _properties(
            PacketTypes.CONNECT,
            SessionExpiryInterval=SESSION_SECONDS,
            ReceiveMaximum=RECEIVE_MAXIMUM,
        )
        super().__init__(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password,
            tls_context=broker.tls,
            identifier=client_id,
            protocol=aiomqtt.ProtocolVersion.V5,
            clean_start=False,
            properties=session,
            will=aiomqtt.Will(broker.topics.status, OFFLINE, qos=1, retain=True),
            keepalive=KEEP_ALIVE_SECONDS,
            timeout=ANSWER_SECONDS,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        self._client.manual_ack_set(True)
        self.topics = broker.topics
        self.dropped = 0
        """QoS 0 messages that found no room."""
        self._waiting: list[MQTTMessage] = []
        self._waiting_bytes = 0
        self._arrived = asyncio.Event()

    async def take(self, wait_seconds: float) -> list[MQTTMessage]:
        """All the messages that wait, in order, once there is one or the time is up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait_seconds):
                await self._arrived.wait()
        taken, self._waiting, self._waiting_bytes = self._waiting, [], 0
        self._arrived.clear()
        return taken

    def acknowledge(self, messages: Iterable[MQTTMessage]) -> None:
        for message in messages:
            self._client.ack(message.mid, message.qos)

    async def retain(self, topic: str, payload: bytes, seconds: float | None = None) -> None:
        """Leave this with the broker, for so long or for good. An empty payload clears."""
        expiry = {} if seconds is None else {"MessageExpiryInterval": math.ceil(seconds)}
        await self.publish(topic, payload, 1, True, _properties(PacketTypes.PUBLISH, **expiry))

    async def raise_when_lost(self) -> None:
        await anext(self.messages)  # Nothing is ever queued there.

    def _on_message(self, client: Any, userdata: Any, message: MQTTMessage) -> None:
        full = self._waiting_bytes > MAX_WAITING_BYTES or len(self._waiting) > MAX_WAITING_MESSAGES
        if full and not message.qos:
            self.dropped += 1
            return
        self._waiting.append(message)
        self._waiting_bytes += len(message.payload)
        self._arrived.set()


@contextlib.asynccontextmanager
async def subscribed(broker: Broker, client_id: str) -> AsyncIterator[Connection]:
    """Resume the session, and leave the status `offline` however the block ends."""
    async with Connection(broker, client_id) as connection:
        try:
            # A retained frame may be of any age, and would make a dead sensor look alive.
            options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
            (granted,) = await connection.subscribe(broker.topics.all_samples, options=options)
            if granted != 1:
                raise aiomqtt.MqttError(f"QoS 1 on {broker.topics.all_samples} got: {granted}")
            yield connection
        finally:
            # The broker keeps the will to itself after an orderly goodbye.
            with contextlib.suppress(aiomqtt.MqttError):
                await connection.retain(broker.topics.status, OFFLINE)


def _properties(packet_type: int, **values: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
