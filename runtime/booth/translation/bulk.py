"""Written text, many lines at once."""

from collections.abc import Iterator, Sequence
from itertools import islice

from booth.errors import BadFile, TooLarge
from booth.jobs import Plan, complete, together
from booth.text.sentences import spaced, split_sentences
from booth.translation.terms import Terms
from booth.translation.translator import TranslationRequest, Translator

LONGEST_SENTENCE = 10_000  # characters. No translator takes as many, and tokenizing costs far more than counting
BATCH_SENTENCES = 4096


def translate_lines(
    translator: Translator, source: str, target: str, terms: Terms, lines: Sequence[str], first_line: int
) -> list[str]:
    def translated(number: int, sentence: str) -> Plan[str]:
        masked = terms.mask(sentence)
        try:
            hypothesis = yield from translator.translate(TranslationRequest(masked.text, source, target, in_bulk=True))
        except TooLarge as error:
            raise BadFile(f"line {number}: {error}") from error
        written = masked.restore(hypothesis.text(), opening=True)
        return spaced(written.lstrip()) + masked.missing(written)

    pieces: list[list[str]] = [[] for _ in lines]
    sentences = _numbered_sentences(lines, first_line)
    while batch := list(islice(sentences, BATCH_SENTENCES)):
        results = complete(together(translated(number, sentence) for number, sentence in batch))
        for (number, _), result in zip(batch, results, strict=True):
            pieces[number - first_line].append(result)
    return ["".join(line).lstrip() for line in pieces]


def _numbered_sentences(lines: Sequence[str], first_line: int) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, first_line):
        for sentence in split_sentences(line):
            if len(sentence) > LONGEST_SENTENCE:
                raise BadFile(f"line {number}: a sentence has more than {LONGEST_SENTENCE:,} characters")
            yield number, sentence
