"""`preflearn demo`."""

from dataclasses import replace
from pathlib import Path

from preflearn.cli.fit import fit
from preflearn.cli.output import Output
from preflearn.cli.sampling import Sampling

EXAMPLE = Path(__file__).with_name("demo.csv")


def demo(*, sampling: Sampling = Sampling(), output: Output = Output()) -> int:
    """Fit a small simulated example: 30 tasters rank 8 flavours of ice cream.

    For example:

        preflearn demo
        preflearn demo --report demo.html
    """
    output.note(f"Simulated tasters rank flavours of ice cream. The data: {EXAMPLE}")
    sampling = replace(sampling, seed=1 if sampling.seed is None else sampling.seed)
    status = fit(str(EXAMPLE), sampling=sampling, output=output)
    output.note("Now try a file of your own: preflearn fit FILE --report report.html")
    return status
