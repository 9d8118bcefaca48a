"""Whether a sentence has a word of negation. Prefixes and antonyms ("unable", "disagree") don't count."""

import re

NEGATIONS = {
    "en": r"\b(not|no|nope|never|nothing|nobody|none|nowhere|neither|nor|without|cannot|\w+n't"
    r"|(do|does|did|is|was|ca|wo)nt)\b",
    # "Ne" alone may be "ne ... que", which means "only". "Plus", "personne" and "point" negate only beside it.
    "fr": r"\b(pas|non|jamais|rien|aucun\w*|nulle part|nullement|ni|sans|guère)\b"
    r"|\b(ne |n')[^,.;]*\b(plus|personne|point)\b|\bne (peu[tx]|peuvent|saurai\w+)\b(?![^,.;]*\bqu)"
    r"|\b(personne|nul) (\w+ )?(ne |n')|^personne\b",
    "de": r"\b(nichts?|nein|kein\w*|nie|niemals|niemand\w*|nirgend\w+|weder|ohne)\b",
    "ro": r"\b(nu|nici\w*|nimic|nimeni|nicăieri|fără)\b|\bn-",
    "es": r"\b(no|nunca|jamás|nada|nadie|ning[uú]n\w*|ni|sin|tampoco)\b",
    "it": r"\b(non|no|mai|niente|nulla|nessun\w*|né|senza|neanche|nemmeno)\b",
    "pt": r"\b(não|nunca|jamais|nada|ninguém|nenhum\w*|nem|sem)\b",
    "nl": r"\b(niets?|nee|geen|nooit|niemand|nergens|noch|zonder)\b",
}
# Set phrases that hold such a word and deny nothing.
IDIOMS = {
    "en": r"\bnot only\b|\bor not\b|, \w+n't (i|you|he|she|it|we|they|there)\?",
    "fr": r"n'est-ce pas(?= ?\?)|\b(non|pas) seulement\b|\bsans doute\b|\bou (non|pas)\b|, non ?\?"
    r"|\b(un|le|les|des|premiers?) pas\b|\bpas à pas\b",
    "de": r"\bnicht wahr\?|\bnicht nur\b|\boder nicht\b",
}


def has_negation(text: str, language: str) -> bool | None:
    """None for a language whose negations aren't listed."""
    if language not in NEGATIONS:
        return None
    text = " ".join(text.lower().replace("’", "'").split())
    if language in IDIOMS:
        text = re.sub(IDIOMS[language], " ", text)
    return bool(re.search(NEGATIONS[language], text))
