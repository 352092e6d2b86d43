"""What each model tier costs. Run it with `make bench-tiers`. Each is measured in a process of its own."""

import json
import resource
import statistics
import subprocess
import sys
import time

from agentleak_runtime import Runtime
from agentleak_runtime.testing import ModelServer, Request

TIERS = ("none", "ner", "semantic", "llm_judge")
FACTS = {f"fact_{n}": f"The plant in region {n} will close before the summer." for n in range(10)}
SENTENCE = "Round {0}: Mara Quill read report {1} on the plant and asked the team for new delivery dates."


def says_no(request: Request) -> str:
    return json.dumps({case["id"]: False for case in json.loads(request.last)})


def measure(tier: str, judge_url: str) -> None:
    setting = {"base_url": judge_url, "model": "scripted"} if tier == "llm_judge" else True
    start = time.perf_counter()
    runtime = Runtime(mode="redact", vault=FACTS, detection={} if tier == "none" else {tier: setting})
    row = [f"{tier:10}", f"start {time.perf_counter() - start:.1f} s"]
    for length in (1, 11):
        times = []
        for round_ in range(20):  # each text is new, so that no cache answers
            text = " ".join(SENTENCE.format(round_, number) for number in range(length))
            start = time.perf_counter()
            runtime.session().check("tool_call", text, target="send_email")
            times.append(time.perf_counter() - start)
        row.append(f"{len(text)} characters {statistics.median(times) * 1e3:.1f} ms")
    print(*row, f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB", sep="   ")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with ModelServer() as server:
            measure(sys.argv[1], server.script(says_no).base_url)
    else:
        for name in TIERS:
            subprocess.run([sys.executable, __file__, name], check=True)
