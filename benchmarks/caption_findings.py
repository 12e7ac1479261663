"""Checks ordered captions with checkers that took no part in making them: `python -m benchmarks.caption_findings`.

The first is NegEx as the negspacy package implements it, with that package's clinical terms. It shares no code with
Medleaf's own rules. The second is a classifier that learnt only from real reports and their MeSH codes.
"""

import argparse
import re
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path
from random import Random
from statistics import fmean

import spacy
from negspacy.negation import Negex
from negspacy.termsets import termset
from spacy.util import filter_spans

from medleaf import Captioner
from medleaf.cli.tables import markdown
from medleaf.errors import InputError
from medleaf.training.captions.corpus import read_corpus
from medleaf.training.captions.usefulness import by_codes, classify

# NegEx needs to be told what to look for: a word, and optionally another that its sentence must have.
TARGETS = {
    "airspace disease": ("disease", "air ?space disease"),
    "atelectasis": ("atelecta", ""),
    "atherosclerosis": ("atheroscler", ""),
    "cardiomegaly": ("cardiomegaly|enlarge", "cardiomegaly|heart|cardiac"),
    "catheter": ("catheter|picc|line$", ""),
    "consolidation": ("consolidat", ""),
    "degenerative change": ("degenerat", ""),
    "elevated diaphragm": ("elevat", "diaphragm"),
    "emphysema": ("emphysem", ""),
    "fracture": ("fracture", ""),
    "granuloma": ("granuloma", ""),
    "hiatal hernia": ("hernia", ""),
    "hyperinflation": ("hyperinfl|hyperexpan|hyperaer", ""),
    "infiltrate": ("infiltrat", ""),
    "low lung volumes": ("volumes?$|hypoinfl", r"\blow\b|diminished|decreased|hypoinfl"),
    "nodule": ("nodule", ""),
    "opacity": ("opaci", ""),
    "pleural effusion": ("effusion|fluid", ""),
    "pneumonia": ("pneumonia", ""),
    "pneumothorax": ("pneumothora", ""),
    "pulmonary congestion": ("congestion", ""),
    "pulmonary edema": ("edema", ""),
    "scarring": ("scar$|scars|scarring", ""),
    "scoliosis": (".*scolio", ""),
    "tortuous aorta": ("tortu", "aort"),
}
HEDGED = re.compile(
    r"\b(may|might|could|possibl|probabl|likely|suggest|suspic|suspect|question|versus|vs|exclu|resol|borderline|concern)"
)
NORMAL_STATEMENTS = {
    r"(heart|cardiac|cardiomediastinal)[^.]*(normal|unremarkable)|normal (heart|cardi)": {"cardiomegaly"},
    r"lungs (are |appear )?(\w+ly )?clear|clear lungs": {
        *("airspace disease", "atelectasis", "consolidation", "infiltrate", "opacity", "pneumonia", "pulmonary edema")
    },
}

NLP = spacy.blank("en")
TERMS = termset("en_clinical_sensitive").get_patterns()
NEGEX = Negex(NLP, "negex", TERMS | {"preceding_negations": [*TERMS["preceding_negations"], "clear of"]})


@cache
def read_sentence(sentence: str) -> tuple[set[str], set[str], set[str]]:
    """The findings that NegEx leaves standing, those of them in a sentence with no hedge, and those denied."""
    doc = NLP(sentence)
    for token in doc:
        token.is_sent_start = token.i == 0
    doc.ents = filter_spans(
        spacy.tokens.Span(doc, token.i, token.i + 1, name)
        for name, (word, context) in TARGETS.items()
        if re.search(context, sentence)
        for token in doc
        if re.match(word, token.text)
    )
    entities = NEGEX(doc).ents
    standing = {entity.label_ for entity in entities if not entity._.negex}
    denied = {entity.label_ for entity in entities if entity._.negex and not HEDGED.search(sentence)}
    for pattern, names in NORMAL_STATEMENTS.items():
        if re.search(pattern, sentence):
            denied |= names - standing
    return standing, set() if HEDGED.search(sentence) else standing, denied


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"\.(?!\d)\s*", text.lower()) if sentence]


def read(text: str) -> tuple[set[str], set[str], set[str]]:
    standing, asserted, denied = (set().union(*part) for part in zip(*map(read_sentence, sentences(text)), strict=True))
    return standing, asserted, denied


def meets(text: str, with_: list[str], without: list[str]) -> bool:
    """Strict both ways: a hedged mention does not meet `with`, and does break `without`."""
    standing, asserted, _ = read(text)
    return asserted.issuperset(with_) and standing.isdisjoint(without)


def contradicts(text: str) -> bool:
    _, asserted, denied = read(text)
    return bool(asserted & denied) or asserted >= {"hyperinflation", "low lung volumes"}


def share(outcomes) -> str:
    return f"{fmean(outcomes):.1%}" if (outcomes := list(map(float, outcomes))) else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="Open-i's archive")
    parser.add_argument("--split", default="test", choices=("test", "valid"))
    parser.add_argument("--model")
    parser.add_argument("-n", type=int, default=500, help="captions for each finding")
    arguments = parser.parse_args()
    captioner, corpus = Captioner.load(arguments.model), read_corpus(arguments.reports)
    held_out, findings, seed = corpus.part(arguments.split), captioner.findings, int(arguments.split == "test")

    def generate(n: int, **order) -> list[str]:
        return [caption.text for caption in captioner.stream(n=n, seed=seed, **order).captions]

    plain = generate(5000)
    print(f"Contradictions: {sum(map(contradicts, plain))} of {len(plain):,} captions with no order")
    print(f"  and {sum(contradicts(report.caption) for report in held_out)} of {len(held_out)} real captions")
    if not findings:
        return

    ordered = {name: generate(arguments.n, with_=name) for name in findings}
    texts = [report.text for report in held_out] + [text for name in findings for text in ordered[name]]
    classified = classify(by_codes(corpus.train, findings), texts) >= 0.5
    table, agreed = [], Counter()
    for k, name in enumerate(findings):
        coded = [report.is_coded(name) for report in held_out]
        for report, truth, guess in zip(held_out, coded, classified[:, k], strict=False):
            standing, asserted, _ = read(report.text)
            agreed.update([("NegEx", name in standing, truth), ("NegEx, no hedge", name in asserted, truth)])
            agreed["classifier", bool(guess), truth] += 1
        own = classified[len(held_out) + k * arguments.n :][: arguments.n, k]
        stating = Counter(one for text in ordered[name] for one in sentences(text) if name in read_sentence(one)[1])
        table.append(
            {
                "finding": name,
                "coded in training": sum(report.is_coded(name) for report in corpus.train),
                "with: NegEx": share(meets(text, [name], []) for text in ordered[name]),
                "with: classifier": share(own),
                "classifier, real": share(
                    guess for guess, truth in zip(classified[:, k], coded, strict=False) if truth
                ),
                "different sentences": len(stating),
                "commonest": f"{stating.most_common(1)[0][1] / arguments.n:.1%}",
            }
        )
    print(markdown(table))
    for checker in ("NegEx", "NegEx, no hedge", "classifier"):
        hits, extra, missed = (agreed[checker, *outcome] for outcome in ((True, True), (True, False), (False, True)))
        print(
            f"{checker} against MeSH codes: precision {hits / (hits + extra):.3f}, recall {hits / (hits + missed):.3f}"
        )

    random, everything = Random(seed), [text for texts in ordered.values() for text in texts]
    orders = {
        "without one": [([], [name]) for name in findings],
        "with one, without one": [([a], [b]) for a, b in (random.sample(findings, 2) for _ in range(25))],
        "with two": [(list(pair), []) for pair in random.sample(list(combinations(findings, 2)), 25)],
        "with three, without two": [(five[:3], five[3:]) for five in (random.sample(findings, 5) for _ in range(25))],
    }
    for kind, asked in orders.items():
        rates = []
        for with_, without in asked:
            try:
                everything += (texts := generate(50, with_=with_, without=without))
                rates.append(fmean(meets(text, with_, without) for text in texts))
            except InputError as error:
                print(f"  refused, with {with_} and without {without}: {error}")
        print(f"{kind}: {len(rates)} orders of 50 captions, {fmean(rates):.1%} met, at worst {min(rates):.0%}")
    print(f"Contradictions: {sum(map(contradicts, everything))} of {len(everything):,} ordered captions")


if __name__ == "__main__":
    main()
