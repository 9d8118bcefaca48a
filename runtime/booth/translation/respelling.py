"""From one script of Chinese to the other."""

from booth.jobs import Plan, at_once
from booth.languages import in_script
from booth.protocol import Latency
from booth.translation.translator import Hypothesis, TranslationRequest, Translator


class Respeller(Translator):
    """A translator that needs no model. A token is a character."""

    def translate(self, request: TranslationRequest) -> Plan[Hypothesis]:
        text = in_script(request.target)(request.text)[len(request.forced) :]
        return at_once(Hypothesis(self.spell(text), lambda start, end: text[start:end]))

    def policy(self, latency: Latency) -> None:
        return None

    def starts_word(self, token: int) -> bool:
        return not chr(token).isascii()

    def spell(self, text: str) -> list[int]:
        return list(map(ord, text))
