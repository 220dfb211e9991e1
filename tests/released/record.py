#!/usr/bin/python3 -B
"""Records a release: sudo env PM_BUILD=ITS_BUILD tests/released/record.py COMMIT

Root is needed to count CPUs, and to give the results a neutral host name."""
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from outputs import PARTIAL, READERS, key_paths, shell  # noqa: E402
from support.installed import compile_with_pkg_config, succeed  # noqa: E402
from support.tools import BUILD  # noqa: E402

# In a command line, {to} stands for the flags that choose a format and standard output.
GROUPS = "PM_GROUPS_PATH=inputs/groups"
MADE_UP = "PM_SYSROOT=inputs/sysroot CUDA_VISIBLE_DEVICES="
STAT = "pm-stat {to} -e page-faults"


def as_rank(number):
    return f"SLURM_JOB_ID=77 SLURM_STEP_ID=0 SLURM_NTASKS=3 SLURM_PROCID={number} SLURMD_NODENAME=node{number // 2}"


# Each file of saved/, in order, with the line that writes it, and what a machine needs to give the same
# fields. None means that they differ between machines.
SAVED = {
    "default.json": ("pm-stat {to} sh -c 'exit 3'", None),
    "group.json": (GROUPS + " pm-stat {to} -g FEATURES --metric 'twice=2*arithmetic' true", ["perf"]),
    "timeline.jsonl": (STAT + ",proc::max-rss -I 20ms sleep 0.05", ["perf"]),
    "timeline-document.json": (STAT + " -I 20ms sleep 0.05", ["perf"]),
    "timeline-threads.jsonl": (STAT + ",app::tasks -I 20ms --per thread workload", None),
    "cut-off.jsonl": ("head -n 3 saved/timeline.jsonl", None),
    "repeats.json": (STAT + " -r 3 --warmup 1 true", ["perf"]),
    "repeats-lines.jsonl": (STAT + " -r 2 true", ["perf"]),
    "regions.json": (STAT + " workload", ["perf", "workload"]),
    "threads.json": (STAT + " --per thread workload", ["perf", "workload"]),
    "library.json": ("PM_EVENTS=page-faults PM_FORMAT={format} PM_OUTPUT=- workload", ["perf", "workload"]),
    "cpus.json": (STAT + " -a --per cpu --duration 10ms", ["root"]),
    "cores.json": (STAT + " -C N:0 --per core true", ["root"]),
    "sockets.json": (STAT + " -a --per socket true", ["root"]),
    "nodes.json": (STAT + " -a --per node true", ["root"]),
    "process.json": (STAT + " -p $$ --duration 10ms", ["perf"]),
    "cgroup.json": (STAT + " -G / --duration 10ms", None),
    "baseline.json": (STAT + " --baseline saved/repeats.json --fail-if '{{page-faults}} > 0'"
                      " --fail-if 'time > 1e6 * baseline(elapsed)' true", ["perf"]),
    "gpu.json": (MADE_UP + " pm-gpu-metrics {to} -m utilization,power sleep 0.2", None),
    "hardware.json": ("pm-stat {to} --from inputs/made-up-hardware.json", None),
    "rank.0.json": (f"{as_rank(0)} {STAT},sys::busy-time,app::tasks workload", ["perf", "workload"]),
    "rank.1.json": (f"{as_rank(1)} {STAT},sys::busy-time,app::tasks workload", None),
    "rank.2.json": (f"{as_rank(2)} {STAT},sys::busy-time,app::tasks workload", None),
    "merged.json": ("pm-stat {to} --from saved/rank.*.json", None),
}
ROOFLINE = "pm-bench roofline {to} --duration 100ms --pin N:0"

# Lines whose output is the same on every machine, besides --from with each saved file.
EXACT = {
    "merging": ("pm-stat {to} --from 'saved/rank.*.json'", ["json", "jsonl", "csv"]),
    "missing-rank": ("pm-stat {to} --per host --from saved/rank.0.json saved/rank.2.json", ["json"]),
    "minimal": ("pm-stat {to} --from inputs/minimal.json", ["json", "csv"]),
    "condition": ("pm-stat {to} --from saved/repeats.json --baseline saved/timeline.jsonl"
                  " --fail-if 'baseline({{page-faults}}) > 0'", ["json"]),
    "monitoring": ("pm-stat {to} --from saved/regions.json", ["prometheus"]),
    "roofline": ("pm-stat {to} --from saved/hardware.json --roofline saved/roofline.json", ["html"]),
    "topology": ("pm-topology {to} --input inputs/machine.xml", ["json", "csv"]),
    "chosen-cpus": ("pm-topology {to} --input inputs/machine.xml --cpus S0:0-1", ["json", "csv"]),
    "amendment": (MADE_UP + " " + GROUPS + " pm-list encode {to} --cpu zen4 loads stores", ["json", "csv"]),
    "hardware-group": (MADE_UP + " " + GROUPS + " pm-list groups {to} --cpu zen4 HARDWARE", ["json", "csv"]),
    "mean-read-heading": ("pm-bench {to}", ["csv"]),
    "group-names": ("pm-list --names groups", ["table"]),
    "cpu-names": ("pm-list --names cpus", ["table"]),
}

# Lines of which only the fields are the same on every machine, with what they need.
LISTINGS = {
    "pm-list events {to} --all 'proc::*'": [],
    "pm-list groups {to}": [],
    "pm-list sources {to}": [],
    "pm-list doctor {to}": [],
    "pm-list counters {to} -- workload": ["workload"],
    "pm-bench read {to} --samples 100": ["perf"],
    "pm-bench validate {to} page-faults": ["perf"],
    "pm-bench compare {to} -e page-faults -r 3 true true": ["perf"],
    ROOFLINE: [],
    MADE_UP + " pm-gpu-metrics {to}": [],
    MADE_UP + " pm-gpu-metrics {to} -a": [],
    MADE_UP + " pm-gpu-metrics {to} -g device": [],
    MADE_UP + " pm-gpu-metrics {to} -m utilization sleep 0.2": [],
}


class Recorder:
    def __init__(self, release, programs):
        self.release, self.programs = release, programs

    def run(self, template, output_format):
        """Gives the line as the tests will run it, its exit code and its output."""
        line = template.format(to=f"--format {output_format} -o -", format=output_format)
        neutral_host = ("unshare", "--uts", "sh", "-c", 'hostname node0 && exec "$@"', "-")
        process = shell(line, self.release, self.programs, before=neutral_host)
        if not process.stdout or not READERS[output_format](process.stdout):
            sys.exit(f"{line} printed nothing: {process.stderr}")
        return {"line": line, "format": output_format, "exit_code": process.returncode}, process.stdout

    def save(self, name, template):
        (self.release / "saved" / name).write_text(self.run(template, Path(name).suffix[1:])[1])

    def exact(self, name, template, output_format):
        case, text = self.run(template, output_format)
        if output_format in PARTIAL:
            return {**case, "expected": READERS[output_format](text)}
        # Most saved files come back as they are, and need no second copy.
        path = self.release / "saved" / f"{name}.{output_format}"
        if not path.exists() or path.read_text() != text:
            path = self.release / "printed" / path.name
            path.write_text(text)
        return {**case, "expected_file": str(path.relative_to(self.release))}

    def fields(self, template, output_format, needs):
        case, text = self.run(template, output_format)
        content = READERS[output_format](text)
        if output_format == "csv":
            return {**case, "needs": needs, "columns": content[0]}
        first = content[0] if output_format == "jsonl" else content
        paths = {path: " ".join(types) for path, types in key_paths(content).items()}
        return {**case, "needs": needs, "schema": first["schema"], "paths": paths}


def flags_of(tool):
    """Maps the tool and each subcommand to its flags, and each flag's names to its value or None."""
    flags = {tool: {}}
    command = tool
    for line in succeed(BUILD / "bin" / tool, "--help").split("Examples:")[0].splitlines():
        if line == "Options:":
            command = tool
        elif subcommand := re.match(r"  ([a-z]+)  ", line):
            command = f"{tool} {subcommand[1]}"
            flags[command] = {}
        elif flag := re.match(r" {2,4}((?:-\w, )?--[\w-]+)(?: (\S+))?", line):
            flags[command][flag[1]] = flag[2]
    return flags


def record(release, programs):
    recorder = Recorder(release, programs)
    for name, (template, _) in SAVED.items():
        recorder.save(name, template)
    recorder.save("roofline.json", ROOFLINE)

    exact = {Path(name).stem: ("pm-stat {to} --from saved/" + name, sorted({"json", "csv", Path(name).suffix[1:]}))
             for name in SAVED}
    printed = [recorder.exact(name, template, output_format)
               for name, (template, formats) in {**exact, **EXACT}.items() for output_format in formats]

    fields = [recorder.fields(template, Path(name).suffix[1:], needs)
              for name, (template, needs) in SAVED.items() if needs is not None]
    fields.append(recorder.fields(STAT + " true", "csv", []))
    fields.append(recorder.fields("pm-bench 10 page-faults {to}", "json", ["perf"]))
    fields += [recorder.fields(template, output_format, needs)
               for template, needs in LISTINGS.items() for output_format in ("json", "csv")]

    flags = [{"command": command, "flags": own}
             for tool in sorted((BUILD / "bin").glob("pm-*")) for command, own in flags_of(tool.name).items()]
    for name, content in {"printed": printed, "fields": fields, "flags": flags}.items():
        (release / f"{name}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def main(name):
    release = HERE / name
    for folder in "saved", "printed":
        # This fails for a release that is recorded already.
        (release / folder).mkdir(parents=True)
    if not (release / "inputs").exists():
        shutil.copytree(HERE / "7da5aaa/inputs", release / "inputs")
    if not (release / "answers.json").exists():
        (release / "answers.json").write_text("[]\n")
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder)
        succeed("cmake", "--install", BUILD / "libcore", "--prefix", prefix)
        compile_with_pkg_config(prefix, release / "inputs/workload.c", prefix / "workload", "-pthread")
        record(release, prefix)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
