"""Teach CWRU over HTTP: what each retrain costs, and how the served model does on another load."""

from time import monotonic, sleep

from benchmarks import datasets
from benchmarks.running import binary, eventually, serving

FIRST_CLASSES = 7
BATCH_SAMPLES = 10 * 2048


def teach(service, label, samples, sample_rate):
    request = binary(samples, label=label, sample_rate=sample_rate, unit="g")
    service.call("POST", "/models/cwru/examples", **request)


def retrain(service, what):
    learner = service.part("learn")
    started, used = monotonic(), sum(learner.cpu_times()[:2])
    (job,) = service.call("POST", "/retrain?wait=true")["jobs"]
    seconds = monotonic() - started
    sleep(0.5)  # The learner gives memory back after the job has ended.
    print(
        f"{what}: {job['state']} in {seconds:.2f} s, "
        f"{sum(learner.cpu_times()[:2]) - used:.2f} s of CPU, "
        f"learner {learner.memory_info().rss / 2**20:.0f} MiB"
    )


def main():
    with serving() as service:
        eventually(lambda: service.get("/readyz")["workers"]["learn"])
        records = list(datasets.cwru(1).items())
        for label, record in records[:FIRST_CLASSES]:
            teach(service, label, record.samples(), record.sample_rate)
        retrain(service, f"first fit of {FIRST_CLASSES} classes at 1 hp")
        for label, record in records[FIRST_CLASSES:]:
            teach(service, label, record.samples()[:, :BATCH_SAMPLES], record.sample_rate)
            retrain(service, f"10 windows of {label}")
        right = total = 0
        for label, record in datasets.cwru(2).items():
            service.put(label, sample_rate=record.sample_rate, unit="g", model="cwru")
            health = service.send(label, record.samples(), wait=True)
            right += health["window_counts"].get(label, 0)
            total += health["windows"]
        print(f"2 hp, with unknown counted wrong: {right} of {total} windows right")


if __name__ == "__main__":
    main()
