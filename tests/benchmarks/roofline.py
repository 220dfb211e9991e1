"""pm-bench roofline's ceilings, against likwid-bench's matching kernels in the same run."""
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from compare import BUILD, Row

ROUNDS = 5
# The peer's runs are short too, so that both get the same chance of an undisturbed one.
PEER_SECONDS = 0.02
SUFFIXES = {"sse2": "sse", "avx": "avx", "avx2": "avx", "avx512": "avx512", "sve": "sve"}
Ceiling = dict[str, Any]


def own_ceilings() -> list[Ceiling]:
    text = subprocess.check_output([BUILD / "bin/pm-bench", "roofline", "--json", "--duration", "1s"])
    return [ceiling for ceiling in json.loads(text)["ceilings"] if ceiling["value"]]


def peer_kernel(ceiling: Ceiling) -> str:
    """The one with the same vectors, or the nearest that this likwid-bench has."""
    stem = {"flops.dp": "peakflops", "flops.sp": "peakflops_sp"}.get(ceiling["name"], "load")
    vector = f"{stem}_{SUFFIXES.get(ceiling['vectors'], ceiling['vectors'])}"
    listing = subprocess.run(["likwid-bench", "-a"], check=False, text=True, capture_output=True).stdout
    known = {line.split(" - ")[0] for line in listing.splitlines()}
    wanted = [f"{vector}_fma"] * ceiling["fma"] + [vector, stem]
    return next(name for name in wanted if name in known)


def peer_rate(ceiling: Ceiling, kernel: str) -> float:
    """With the same working set and number of threads. Its FLOP kernels read from L1."""
    arithmetic = ceiling["unit"] == "FLOP/s"
    size = ceiling.get("working_set_bytes", 16384 * ceiling["threads"])
    work_per_pass = size * (4 if arithmetic else 1)
    passes = max(2, round(PEER_SECONDS * ceiling["value"] / work_per_pass))
    text = subprocess.check_output(
        ["likwid-bench", "-t", kernel, "-i", str(passes), "-W", f"N:{size // 1000}kB:{ceiling['threads']}"],
        text=True, stderr=subprocess.DEVNULL)
    found = re.search(rf"^{'MFlops' if arithmetic else 'MByte'}/s:\s*(\S+)", text, re.MULTILINE)
    if not found:
        sys.exit(f"likwid-bench -t {kernel} gave no rate")
    return float(found[1]) * 1e6


def roofline() -> Iterator[Row]:
    best: dict[tuple[str, int, str, str], tuple[float, float]] = {}
    for _ in range(ROUNDS):
        for ceiling in own_ceilings():
            kernel = peer_kernel(ceiling)
            key = (ceiling["name"], ceiling["threads"], ceiling["unit"], kernel)
            own, peer = best.get(key, (0, 0))
            best[key] = (max(own, ceiling["value"]), max(peer, peer_rate(ceiling, kernel)))
    for (name, threads, unit, kernel), (own, peer) in best.items():
        yield Row(f"Roofline `{name}`, {threads} thread{'s' * (threads > 1)}, against `likwid-bench -t {kernel}`",
                  f"{own / 1e9:.1f} G{unit}", f"{peer / 1e9:.1f} G{unit}", f"{100 * own / peer:.0f} %",
                  "95 %", own >= 0.95 * peer)
