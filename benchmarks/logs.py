"""Time and peak memory of reducing a folder of Parquet files to counted rows."""

import shutil
import tempfile
from pathlib import Path

from manual import heading, line
from measuring import apart, main, peer, shown, sized, timed

import preflearn as pf
import preflearn.io.reading.folders  # So that loading it is not timed.

ROWS_PER_FILE = sized(1_000_000, 1000)
FILES = sized((10, 100), (2,))


def comparisons():
    scores = {f"model-{number}": number / 100 for number in range(200)}
    return pf.simulate.bradley_terry(scores, ROWS_PER_FILE, tie=0.3).to_table()


def rankings():
    return pf.simulate.mallows(ROWS_PER_FILE, list("ABCDEFGH")).to_table().astype(int)


def reduce(folder):
    seconds, data = timed(pf.read, folder)
    return f"{len(data):,}", shown(seconds)


def logs():
    peer("pyarrow")
    yield heading("Log", "Rows", "As a table", "Distinct rows", "Time", "Peak memory")
    for name, make in {"Comparisons of 200 items": comparisons, "Rankings of 8": rankings}.items():
        table = make()
        for files in FILES:
            with tempfile.TemporaryDirectory() as folder:
                # Copies, since links to one file would count once.
                table.to_parquet(first := Path(folder, "0.parquet"))
                for number in range(1, files):
                    shutil.copyfile(first, Path(folder, f"{number}.parquet"))
                cells, megabytes = apart(reduce, folder)
            whole = f"{files * table.memory_usage(deep=True).sum() / 1e9:.1f} GB"
            yield line(name, f"{files * len(table):,}", whole, *cells, f"{megabytes:,.0f} MB")


TABLES = {"logs": logs}

if __name__ == "__main__":
    main(TABLES)
