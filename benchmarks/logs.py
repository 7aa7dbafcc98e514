"""Time and peak memory of reducing a folder of Parquet files to counted rows.

python benchmarks/logs.py [MILLIONS_OF_ROWS ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import preflearn as pf

ROWS_PER_FILE = 1_000_000
# The peak is the kernel's own figure (Linux), which unlike getrusage leaves out the parent's.
READ = """
import re, sys, time
import preflearn as pf
import preflearn.io.reading.folders
start = time.perf_counter()
data = pf.read(sys.argv[1])
seconds = time.perf_counter() - start
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(seconds, int(peak) * 1024, len(data), data.counts.sum())
"""


def comparisons():
    scores = {f"model-{number}": number / 100 for number in range(200)}
    return pf.simulate.bradley_terry(scores, ROWS_PER_FILE, tie=0.3).to_table()


def rankings():
    return pf.simulate.mallows(ROWS_PER_FILE, list("ABCDEFGH")).to_table().astype(int)


def main():
    print("| Log | Rows | As a table | Distinct rows | Seconds | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, make in {"Comparisons of 200 items": comparisons, "Rankings of 8": rankings}.items():
        table = make()
        for millions in [int(word) for word in sys.argv[1:]] or [10, 100]:
            with tempfile.TemporaryDirectory() as folder:
                # Every file is one million rows under another name, to spare the disk.
                table.to_parquet(first := Path(folder, "0.parquet"))
                for number in range(1, millions):
                    Path(folder, f"{number}.parquet").hardlink_to(first)
                output = subprocess.check_output([sys.executable, "-c", READ, folder])
            seconds, peak, distinct, rows = map(float, output.split())
            whole = millions * table.memory_usage(deep=True).sum() / 1e9
            figures = f"{distinct:,.0f} | {seconds:.1f} | {peak / 1e6:,.0f} MB"
            print(f"| {name} | {rows:,.0f} | {whole:.1f} GB | {figures} |", flush=True)


if __name__ == "__main__":
    main()
