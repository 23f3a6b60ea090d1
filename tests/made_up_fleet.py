"""Writes a made-up fleet, to time `crossflop report` on: python3 tests/made_up_fleet.py FOLDER [RECORDS].

Each record has 300 rows of results/h100.json with their samples, and seeded noise: 0.5% where the device timed
the row, and up to 30% either way where the host did. node0007, node0107 and so on are 12% slower.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

ROWS = 300
Json = dict[str, Any]


def scaled(row: Json, speed: float) -> Json:
    if "time" not in row:
        return row
    time = row["time"]
    samples = [round(sample / speed, 10) for sample in time["samples"]]
    row = {**row, "time": {**time, "median": time["median"] / speed, "samples": samples}}
    if "throughput" in row:
        row["throughput"] = {**row["throughput"], "value": row["throughput"]["value"] * speed}
    if "latency" in row:
        row["latency"] /= speed
    return row


def main(folder: str, records: str = "1000") -> None:
    real = json.loads((Path(__file__).parent.parent / "results/h100.json").read_text())
    noise = random.Random(0)
    rows = [real["results"][at * len(real["results"]) // ROWS] for at in range(ROWS)]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for node in range(int(records)):
        pace = 0.88 if node % 100 == 7 else 1.0
        by_host = (row.get("time", {}).get("clock") == "host" for row in rows)
        speeds = [noise.uniform(0.7, 1.3) if host else noise.gauss(pace, 0.005) for host in by_host]
        name = f"node{node:04}"
        record = {**real, "host": {"name": name}, "results": list(map(scaled, rows, speeds))}
        (Path(folder) / f"{name}.json").write_text(json.dumps(record, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
