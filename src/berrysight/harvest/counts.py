"""The table of counts: a column for each stage, or a `stage` and a `count` column."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from berrysight.core.arrays import Floats
from berrysight.core.ripeness import is_fruit
from berrysight.harvest import stages
from berrysight.harvest.blocks import read_blocks
from berrysight.harvest.dates import read_dates
from berrysight.harvest.numbers import holds_numbers, read_numbers
from berrysight.harvest.records import RECORD, read_records
from berrysight.harvest.sheets import BLOCK_NAMES, DATE_NAMES, Sheet, heading_key

STAGE_NAMES, COUNT_NAMES = ("stage", "label", "class"), ("count", "counts", "number", "n", "quantity")
# Numbers that people keep beside their counts. Any other column of numbers may be a misspelt stage.
OTHER_NAMES = {*DATE_NAMES, *BLOCK_NAMES, RECORD, "source", "file", "photo", "frames", "total", "sum", "id", "index"}
OTHER_NAMES |= {"week", "year", "season", "plant", "sample", "rep", "note", "notes", "comment", "comments", "remarks"}
# Fruit that will never be sold.
OTHER_NAMES |= {"overripe", "rotten", "mouldy", "moldy", "damaged", "diseased"}


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows of one block and day add up."""

    days: list[date]
    blocks: list[str]
    starts: list[float]  # of each stage, in rising order
    fruit: Floats  # rows by stages
    notes: list[str]


def read_counts(sheet: Sheet, order: str | None, decimal: str | None) -> Counts:
    records = read_records(sheet)
    days = read_dates(sheet, order, {line: record.day for line, record in records.items()})
    blocks = read_blocks(sheet)
    stage, count = sheet.find(STAGE_NAMES), sheet.find(COUNT_NAMES)
    is_long = stage is not None and count is not None
    # A model with one class logs just "strawberry", which says nothing of when the fruit will be ripe.
    stageless = [name for name in sheet.header if records and is_fruit(name) and stages.start_of(name) is None]
    names, values = _long(sheet, decimal) if is_long else _wide(sheet, decimal, stageless)

    # A file's last row stands for it, as when two logs were pasted together.
    last = {record.fingerprint: line for line, record in records.items()}
    repeats = [line in records and last[records[line].fingerprint] != line for line in sheet.rows]
    kept = np.flatnonzero(~np.isnan(values).all(axis=1) & ~np.array(repeats, bool))
    if not len(kept):
        raise sheet.fault("there are no counts under its headings")
    used = ~np.isnan(values[kept]).all(axis=0)
    values, names = values[kept][:, used], [name for name, use in zip(names, np.ravel(used), strict=True) if use]
    gaps = 0 if is_long else int(np.isnan(values).sum())
    notes = [f"{sheet.name}: empty cells beside other counts were taken as 0 ({gaps} of them)"] if gaps else []
    notes += [f"{sheet.name}: the counts under {name!r} have no stage, so were left out" for name in stageless]

    start_by_column = np.array([stages.start_of(name) for name in names], float)
    starts = sorted(set(start_by_column.tolist()))
    fruit = np.nan_to_num(values) @ (start_by_column[:, None] == starts)
    return Counts([days[i] for i in kept], [blocks[i] for i in kept], starts, fruit, notes)


def _wide(sheet: Sheet, decimal: str | None, stageless: list[str]) -> tuple[list[str], Floats]:
    columns = [column for column, heading in enumerate(sheet.header) if stages.start_of(heading) is not None]
    keys = [heading_key(heading) for heading in sheet.header]
    for column, heading in enumerate(sheet.header):
        if column in columns:
            sheet.find([keys[column]])  # refuses a column that stands twice
        elif heading in stageless:
            continue
        elif keys[column] not in OTHER_NAMES and (heading or column) and holds_numbers(sheet, column):
            raise _unknown(sheet, heading) if heading else sheet.fault(f"column {column + 1} has no heading")
    if not columns:
        raise sheet.fault(f"no column is named after a stage ({stages.KNOWN})")
    return [sheet.header[column] for column in columns], read_numbers(sheet, columns, decimal)


def _long(sheet: Sheet, decimal: str | None) -> tuple[list[str], Floats]:
    labels, count = sheet.texts(sheet.find(STAGE_NAMES)), sheet.find(COUNT_NAMES)
    assert count is not None
    starts = {name: stages.start_of(name) for name in dict.fromkeys(labels) if heading_key(name) not in OTHER_NAMES}
    for name, start in starts.items():
        if start is None:
            raise _unknown(sheet, name, list(sheet.rows)[labels.index(name)])
    names = {start: name for name, start in starts.items()}  # a column for each stage, however many spellings it has
    is_stage = np.array([starts.get(label) for label in labels], float)[:, None] == np.array(list(names), float)
    return list(names.values()), np.where(is_stage, read_numbers(sheet, [count], decimal), np.nan)


def _unknown(sheet: Sheet, name: str, line: int | None = None) -> Exception:
    return sheet.fault(f"unknown stage {name!r}; rename or remove it. The stages are {stages.KNOWN}", line)
