"""What a shared store costs a check, beside the in-process store, and how checks scale with workers.

It starts a redis-server of its own on loopback.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from agentleak_runtime import Runtime
from agentleak_runtime.stores.keys import new_key
from redis_server import RedisServer

SESSIONS = 1500


def conversation(number: int) -> list[tuple[str, object, str]]:
    """Six checks, of which one learns four values and one issues two tokens."""
    mrn = f"K{number % 10}-{204817 + number}"
    record = {
        "name": "Mara Quill",
        "mrn": mrn,
        "diagnosis": "lupus nephritis",
        "email": f"m{number}@example.org",
    }
    return [
        ("user_input", "Find her a specialist near the river, please.", "clerk"),
        ("tool_call", {"appointment": 12}, "get_patient"),
        ("tool_response", record, "clerk"),
        ("tool_call", {"query": f"clinic for lupus nephritis, chart {mrn}"}, "web_search"),
        ("tool_response", "The Riverside clinic has openings on Tuesdays.", "clerk"),
        ("final_output", "Please visit the Riverside clinic on Tuesday.", "user"),
    ]


def timings(store: str | None, label: str, *, has_subjects: bool = False, runtimes: int = 1) -> list[float]:
    """With two runtimes, each check is made by the one that did not make the last."""
    workers, seconds = [Runtime(mode="pseudonymize", store=store) for _ in range(runtimes)], []
    for number in range(SESSIONS):
        subject = f"{label} {number}" if has_subjects else None
        sessions = [worker.session(f"{label} {number}", subject=subject) for worker in workers]
        for step, (channel, content, target) in enumerate(conversation(number)):
            started = time.perf_counter()
            decision = sessions[step % runtimes].check(channel, content, target=target)
            seconds.append(time.perf_counter() - started)
            assert not decision.error and (decision.action == "pseudonymize") == (step == 3)
    return seconds


def rate(store: str, label: str) -> float:
    seconds = timings(store, label)
    return len(seconds) / sum(seconds)


def main() -> None:
    os.environ["AGENTLEAK_KEY"] = new_key()
    with tempfile.TemporaryDirectory() as folder, closing(RedisServer("redis-server", Path(folder))) as redis:
        url = redis.start("--appendfsync", "everysec").url
        print(f"{'a check, in microseconds':40} {'p50':>6} {'p99':>6} {'added p50':>10} {'added p99':>10}")
        for name, options in {
            "one worker": {},
            "one worker, with a subject": {"has_subjects": True},
            "two workers in turn": {"runtimes": 2},
        }.items():
            alone = timings(None, name, has_subjects=options.get("has_subjects", False))
            (a50, a99), (p50, p99) = (
                [1e6 * statistics.quantiles(each, n=100)[cut] for cut in (49, 98)]
                for each in (alone, timings(url, name, **options))
            )
            print(f"{name:40} {p50:6.0f} {p99:6.0f} {p50 - a50:10.0f} {p99 - a99:10.0f}")
        print(f"\nin the process: {rate(None, 'alone'):,.0f} checks a second")
        for count in (1, 2):
            with multiprocessing.get_context("spawn").Pool(count) as pool:
                rates = pool.starmap(rate, [(url, f"{number} of {count}") for number in range(count)])
            print(f"{count} with Redis: {sum(rates):,.0f} checks a second")


if __name__ == "__main__":
    main()
