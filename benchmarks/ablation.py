"""What each ingredient of the tagger is worth, on topics that training showed and on one that it did not.

Every run but the last learns from the same articles, none of them about the held-out topic. All are scored on
validation articles.
"""

from functools import partial
from itertools import filterfalse, islice

from rich.progress import Progress

from benchmarks.comparison import Data, Result, Work, command_line, medleaf_tags
from medleaf.article import Article
from medleaf.cli.tables import markdown
from medleaf.settings import load_settings
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.sources import indexed_articles
from medleaf.training.tagger.train import Inputs, train_tagger
from tests.support.corpus import write_pubmed_xml

ABSTRACTS, EPOCHS = 5_000, 3
TOPIC = "Neoplasms"
VARIANTS = {
    "default": {},
    "no-mentions": {"mentions": False},
    "no-context-rules": {"network": {"context_rules": False}},
    "no-cues": {"cues_per_heading": 0},
    "no-scorer": {"network": {"scored": False}},
    "no-reranker": {"network": {"reranked": 1}},
    "no-convolution": {"network": {"convolutions": 0}},
    "adamw-embeddings": {"adagrad": False},
    "with-topic": {},
}


def run(name: str, data: Data, work: Work) -> Result:
    topic = data.mesh.descendants(data.mesh.resolve(TOPIC).ui)

    def on_topic(article: Article) -> bool:
        return any(heading.ui in topic for heading in article.headings)

    valid = data.articles("valid")
    parts = {"seen": [one for one in valid if not on_topic(one)], "held_out": list(filter(on_topic, valid))}
    articles = indexed_articles(data.files("train"))
    training_articles = islice(articles if name == "with-topic" else filterfalse(on_topic, articles), ABSTRACTS)
    inputs = Inputs(
        [write_pubmed_xml(work.folder / "train.xml", list(training_articles))],
        [write_pubmed_xml(work.folder / "valid.xml", parts["seen"])],
        data.edition,
    )
    settings = load_settings().model_copy(update={"home": work.folder / "medleaf"})
    recipe = Recipe.model_validate(VARIANTS[name] | {"epochs": EPOCHS})
    checkpoint = train_tagger(inputs, recipe, settings, Progress(disable=True))
    return {part: data.score(articles, medleaf_tags(checkpoint, articles)[0]) for part, articles in parts.items()}


def main() -> None:
    args = command_line(__doc__, list(VARIANTS)).parse_args()
    data, work = Data(args.data), Work(args.work)
    for name in args.only:
        work.keep(name, partial(run, name, data, work))
    rows = [
        {"variant": name, "F1, other topics": result["seen"]["f1"], f"F1, {TOPIC}": result["held_out"]["f1"]}
        for name in VARIANTS
        if (result := work.result(name))
    ]
    print(markdown(rows) if rows else "Nothing has been run yet")


if __name__ == "__main__":
    main()
