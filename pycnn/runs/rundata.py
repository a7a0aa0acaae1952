"""Finding a saved run's data again, to score the run or to finish it."""

from dataclasses import replace
from pathlib import Path

from pycnn.datasets import Dataset
from pycnn.datasets.reading import Progress
from pycnn.experiments.evaluation import load_for
from pycnn.net import Net
from pycnn.runs.record import Record, part_of, read_record
from pycnn.runs.source import Source
from pycnn.support.errors import InputError
from pycnn.support.files import PathLike


def data_for(net: Net, run: PathLike, source: str | None, progress: Progress) -> Dataset:
    """What to score a run on. Its own data is loaded as it was, so the test part is the same."""
    record = read_record(run)
    if record and (source is None or Source(source).anchored().data == record["data"]):
        data = part_of(record, Source).load(progress)
        if data.fingerprint() != record["data_hash"]:
            data.notes.append(
                "the data has changed, so the net may have learned some test examples"
            )
        if data.shape == net.input_shape:
            return data
        source = record["data"]
    if source is None:
        raise InputError(f"{run} does not record its data; name the data to score it on")
    return load_for(net, source, progress)


def data_to_resume(
    folder: Path, record: Record, net: Net, moved: str | None, progress: Progress
) -> tuple[Source, Dataset]:
    """The data that the run in `folder` began with. `moved` is where the user says it is now."""
    source = part_of(record, Source)
    source = replace(source, data=moved).anchored() if moved else source
    try:
        data = source.load(progress)
    except InputError as error:
        raise InputError(f"{error}. If the data has moved, give --data PATH") from error
    if data.fingerprint() != record["data_hash"]:
        raise InputError(
            f"the data in {source.data} has changed since this run began; "
            "restore it, or start a new run"
        )
    return source, data
