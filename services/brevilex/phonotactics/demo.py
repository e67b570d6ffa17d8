"""The phonotactics part of `brevilex demo`."""

from collections.abc import Iterator

from brevilex.core.context import Context
from brevilex.data.sources import load
from brevilex.phonotactics import analyze, neighbors, sample, score, train
from brevilex.phonotactics.examples import ITEMS, STIMULI, frequency_list
from brevilex.results.result import Result

LANGUAGES = {"English": "en", "German": "de", "Spanish": "es", "Czech": "cs", "Russian": "ru"}


def demo(context: Context) -> Iterator[tuple[str, Result]]:
    lexicons = [load(frequency_list(code), name) for name, code in LANGUAGES.items()]
    credit = "Real word frequencies from wordfreq (Robyn Speer; CC BY-SA 4.0)."
    yield credit, analyze(lexicons, context=context)
    model = train(lexicons[0], context=context)
    yield f"English spelling. {credit}", model
    yield "Two English words and four nonwords.", score(model, ITEMS, context=context)
    yield f"Their neighbours. {credit}", neighbors(lexicons[0], ITEMS, context=context)
    yield (
        "Three nonwords for each of six English words.",
        sample(model, match=STIMULI, count=3, context=context),
    )
