"""How fast the bridge empties a broker's queue: `python -m benchmarks.mqtt`."""

import time

from bearingwatch.models.simulator import Machine
from benchmarks.broker import mosquitto
from benchmarks.running import eventually, message, paused, serving

FRAMES_EACH = 20
SETTINGS = {"sample_rate": 12000, "unit": "g", "mode": "continuous"}


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def throughput(bearings):
    """From the broker to the verdict, for binary frames of 2 x 2048 float32 samples."""
    ids, frames = [f"b{number}" for number in range(bearings)], bearings * FRAMES_EACH
    samples = Machine(1).capture(1)[:, :2048]
    with mosquitto() as broker, serving(mqtt_url=broker.url) as service:
        for id_ in ids:
            service.put(id_, **SETTINGS)
        eventually(lambda: service.get("/readyz")["workers"]["mqtt"])
        bridge = service.part("mqtt")
        with paused(bridge), broker.peer() as sensor:
            for seq in range(FRAMES_EACH):
                for id_ in ids:
                    topic = f"bearingwatch/{id_}/samples"
                    sent = sensor.publish(topic, message(id_, samples, seq=seq), qos=1)
                sent.wait_for_publish()
            started, used = time.perf_counter(), cpu_seconds(bridge)
        eventually(lambda: service.health(ids[-1])["frames"] == FRAMES_EACH, 600)
        eventually(lambda: service.metrics()["frames_total"] == frames, 600)
        seconds, used = time.perf_counter() - started, cpu_seconds(bridge) - used
        return {
            "bearings": bearings,
            "frames judged a second": round(frames / seconds),
            "bridge CPU a frame, us": round(1e6 * used / frames),
            "bridge memory, MB": bridge.memory_info().rss // 10**6,
        }


if __name__ == "__main__":
    for size in (100, 1000):
        print(throughput(size), flush=True)
