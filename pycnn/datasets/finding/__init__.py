"""The finder: which images in a folder are the data, and what their labels are.

1. Collect the candidates of four layouts, in this order: masks, tables, folders, file names.
   Folders that only wrap the data, as train/ and test/ do, come last.
2. Take the first candidate that holds two thirds of the images.
3. Ask the user if there is none, or if its labels are in doubt.

If names of folders or files agree with the table that is taken, they name its classes. Without a
test split here, `dataset.cut` holds one out later. docs/data.md states the same rule for users.
"""

from collections.abc import Iterator
from itertools import permutations

from pycnn.datasets.finding import folders, ids, pairs, tables
from pycnn.datasets.finding.candidate import Candidate
from pycnn.datasets.imagetable import open_tables
from pycnn.datasets.reading import Choice, DoubtError, LoadContext
from pycnn.datasets.tree import Folder, Given, files_at


def find(top: Folder, given: Given, reading: LoadContext) -> Candidate:
    """The data in `top`, or a DoubtError. `given` is what --labels, --val and --test name."""
    options = reading.options
    source = given.get("labels")
    held_out = {*files_at(given.get("val")), *files_at(given.get("test"))}
    top = top.with_folders(given)
    found = pairs.candidates(top, source, options)
    masks = {row.mask for each in found for row in each.rows if row.mask}
    families, unreadable = open_tables(top, given, masks, reading)
    found += tables.candidates(families[:1] if source else families, options, unreadable)
    found += folders.candidates(top, str(source), masks, held_out, options)
    # With --labels, only the candidates from that table or folder remain.
    found = [
        e for e in found if _fits(e, reading) and (e.options.labels == str(source) or not source)
    ]
    found.sort(key=lambda each: each.is_wrapper)  # the order is otherwise kept

    # Masks do not count as images, and test images count only where a candidate labels them.
    images = {file for file in top.all_images if top.split_of(file) != "test"} - masks - held_out
    chosen = next((each for each in found if source or each.holds_two_thirds(images)), None)

    def question(doubt: str) -> DoubtError:
        cause = "\n".join([f"{source or top}: {doubt}", *dict.fromkeys(unreadable)])
        return DoubtError(cause, str(top), [*dict.fromkeys(_choices(found, chosen))])

    if not found:
        raise question(f"pycnn finds no {options.task or 'classes'} in it that a net can use")
    if not chosen:
        raise question("no layout holds two thirds of its images")
    # Candidates under a tenth of its size have no say.
    others = [e for e in found if e is not chosen and 10 * len(e.rows) >= len(chosen.rows)]
    for first_doubt in _doubts(chosen, others, unreadable, reading):
        raise question(first_doubt)

    reading.notes += unreadable
    if not chosen.is_by_name:  # names that agree with it are better: cat and dog, not 0 and 1
        chosen = next((each for each in others if each.can_stand_for(chosen)), chosen)
    chosen = tables.with_listed_splits(chosen, families)
    chosen.group_ids = ids.group_ids(str(top), chosen, families, reading)
    return chosen


def _fits(candidate: Candidate, reading: LoadContext) -> bool:
    """Whether it has the task that is given, and two labels or else a class that a net knows."""
    if reading.options.task not in (None, candidate.options.task):
        return False
    if reading.classes:
        return not candidate.counts or any(map(candidate.counts.get, reading.classes))
    return len({row.label for row in candidate.rows if row.split == "train" and row.label}) > 1


def _doubts(
    chosen: Candidate, others: list[Candidate], unreadable: list[str], reading: LoadContext
) -> Iterator[str]:
    """The reasons to ask."""
    options = reading.options
    if chosen.doubt:
        yield chosen.doubt
    if chosen.options.task in ("numbers", "tags") and not options.task:
        yield f"its labels look like {chosen.options.task}, not classes"
    rivals = [each for each in others if each.disputes(chosen)]
    for rival in rivals:
        if not (rival.is_by_name and chosen.is_by_name):
            yield f"{chosen.options.labels} and {rival.options.labels} give different labels"

    if options.task == "classes" or options.labels or options.column or reading.classes:
        return  # that is a yes to the rest
    if chosen.is_by_name and unreadable:
        yield "its labels may be in a file that pycnn cannot read"
    if 3 * sum(len(rival.rows) for rival in rivals) >= len(chosen.rows):
        yield "its names give classes in several ways"
    for other in chosen.same_classes(others):
        yield f"{other.options.labels} has the same classes, as a test split would"
    if chosen.is_sparse:
        yield "most classes would have only one or two images; --task classes accepts that"
    if chosen.odd_classes:
        yield f"these may be no classes: {', '.join(chosen.odd_classes[:6])}"


def _choices(found: list[Candidate], chosen: Candidate | None) -> Iterator[Choice]:
    """What to offer: the largest first, but names that another candidate disputes last.

    Those under a hundredth of the first are left out.
    """
    offered = [e for e in found if e.is_plausible or (e is chosen and not e.is_sparse)]
    offered = sorted(
        offered, key=lambda e: (e.is_by_name and any(o.disputes(e) for o in offered), -len(e.rows))
    )
    for each in [e for e in offered if 100 * len(e.rows) >= len(offered[0].rows)][:12]:
        # The likeliest is also offered with others of its classes as the test and val splits.
        paths = [other.options.labels for other in each.same_classes(offered)][:2]
        for order in permutations(paths) if paths and each is offered[0] else ():
            yield each.choice(**dict(zip(("test", "val"), order, strict=False)))
        if each.odd_classes and each.is_plausible:
            yield each.choice(ignore=(*each.options.ignore, *each.odd_classes))
        yield each.choice()
