"""What the benchmark finds: each output with its faults, and the counts that results.json keeps."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from booth_bench.quality import TranslationScore

Kind = Literal["invented", "wrong language", "reversed", "number changed", "mistranslated", "empty"]


class Fault(NamedTuple):
    kind: Kind
    why: str


class Line(BaseModel):
    """A sentence and what the route made of it."""

    source: str
    output: str
    reference: str = ""
    category: str = ""  # in the challenge set
    transcript: str | None = None  # where the source was spoken
    misheard: bool = False
    similarity: float | None = None  # to the source or to the reference, whichever is nearer
    faults: list[Fault] = []


class Findings(BaseModel):
    """One set into one language."""

    name: str
    translator: str
    source: str
    target: str
    lines: int
    lines_by_category: dict[str, int] = {}
    misheard: int | None = None  # flagged or not
    flagged: list[Line] | None = None  # None for a set that is only scored
    bleu: TranslationScore | None = None


def as_tsv(lines: Sequence[Line]) -> str:
    """Every output, for reading."""
    rows = [["category", "source", "transcript", "output", "reference", "similarity", "faults"]]
    for line in lines:
        similarity = "" if line.similarity is None else f"{line.similarity:.2f}"
        texts = line.source, line.transcript or "", line.output, line.reference
        rows.append([line.category, *texts, similarity, explained(line.faults)])
    return "".join("\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows)


def explained(faults: Sequence[Fault]) -> str:
    return "; ".join(f"{fault.kind}: {fault.why}" for fault in faults)
