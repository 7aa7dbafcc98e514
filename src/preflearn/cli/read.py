"""`preflearn read`."""

from preflearn.cli.reading import Reading, is_saved_fit
from preflearn.display.escapes import plain


def read(file: str, /, *, reading: Reading = Reading()) -> None:
    """Show how a file is understood, and fit nothing.

    It prints what the file holds, the roles of its columns, which way is better, the rows that
    were left out, and the first answer in words. Every command takes the same flags for reading.

    For example:

        preflearn read survey.csv
        preflearn read races.csv --last DNF --where season=2024

    Args:
        file: A file of data (- for standard input), or a folder of Parquet files.
    """
    from preflearn.io.reading.gist import first_answer

    if is_saved_fit([file]):
        raise ValueError(f"{file} is a saved fit. To see it, use preflearn report.")
    data = reading.read(file)
    lines = [f"{data.describe()}.", *(f"  {note}" for note in data.notes), first_answer(data)]
    print("\n".join(plain(line) for line in lines if line))
