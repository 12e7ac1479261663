"""The featuriser's compiled loops, said plainly: for one text, with dictionaries and no care for speed."""

from collections import Counter, defaultdict
from math import exp, log, log1p, sqrt

import numpy as np

from medleaf.mesh.tree import ROOT
from medleaf.tagger.features.mentions import UNBROKEN, WITH_GAPS
from medleaf.text import tokens as t


def found_terms(index, forms, stems, flags, shapes):
    """(start, stop, term, label, exact, gapped), by trying every phrase."""
    for start in range(len(forms)):
        for taken, skipped, more in shapes.tolist():
            stop = start + taken + skipped + more
            if stop > len(forms) or any(one & t.SENTENCE_START for one in flags[start + 1 : stop]):
                continue
            words = [*range(start, start + taken), *range(stop - more, stop)]
            stem, form = (sum(hashes[word] for word in words) % 2**64 for hashes in (stems, forms))
            by_label = defaultdict(list)
            for term in range(*(index.stems.searchsorted(np.uint64(stem), side) for side in ("left", "right"))):
                by_label[int(index.labels[term])].append((form % 256**index.forms.itemsize != index.forms[term], term))
            for label, terms in by_label.items():
                yield start, stop, min(terms)[1], label, not min(terms)[0], skipped > 0


def annotate(annotator, texts):
    """The words that the encoder sees, and the mentions."""
    flags, long_forms = texts.tokens["flags"].tolist(), texts.tokens["long_form"].tolist()
    forms, stems = annotator.vocabulary.case_sensitive(texts)
    ids, words, forms, stems = annotator.vocabulary.ids(forms), forms.tolist(), forms.tolist(), stems.tolist()
    concepts = [
        (start, stop, term + len(annotator.descriptor_terms), label + len(annotator.mesh), *marks)
        for start, stop, term, label, *marks in found_terms(annotator.concept_terms, forms, stems, flags, UNBROKEN)
    ]
    meanings = {}
    for token, length in enumerate(long_forms):
        if parts := range(token - length, token):
            sums = [sum(hashes[part] for part in parts) % 2**64 for hashes in (forms, stems)]
            meanings.setdefault(forms[token], (*sums, words[max(parts, key=ids.__getitem__)]))
    for token, own in enumerate(flags):
        if own & t.ACRONYM and forms[token] in meanings:
            forms[token], stems[token], words[token] = meanings[forms[token]]
        words[token] *= not own & t.NEGATED
    mentions = [*found_terms(annotator.descriptor_terms, forms, stems, flags, WITH_GAPS), *concepts]
    return words, [one for one in mentions if not flags[one[0]] & (t.NEGATED | t.JOURNAL)]


def rows_of(hashes, wanted):
    return range(*(hashes.searchsorted(np.uint32(wanted % 2**32), side) for side in ("left", "right")))


def reliability(featuriser, flags, words, mention):
    (start, stop, term, label, exact, gapped), counts = mention, featuriser.statistics
    literal = exact and not gapped
    by_label = (counts.mention_counts[label, 1] + 0.7) / (counts.mention_counts[label, 0] + 2)
    seen, right = counts.term_counts[term * 2 + literal].tolist()
    precision, lift = (right + 2 * by_label * (1 if literal else 0.4)) / (seen + 2), 0
    if (
        literal
        and stop - start > 1
        and seen < 10
        and not flags[stop - 1] & (t.WORDLIKE | t.SYMBOL | t.AFTER_GAP | t.ACRONYM)
    ):
        precision = max(precision, 0.35)
    for edge, neighbour, factor in ((start, start - 1, 1), (stop, stop, 3)):
        if label < len(featuriser.mesh) and not gapped and not [*flags, -1][edge] & (t.AFTER_GAP | t.SENTENCE_START):
            key = words[neighbour] * factor + t.word_hash(featuriser.mesh.descriptors[label].ui)
            for together, also_right in counts.collocation_counts[rows_of(counts.collocations, key)].tolist():
                lift += log((also_right / precision + 2) / (together + 2))
    return by_label, seen, precision, lift


def reduced(rows, summed):
    """The maximum of each column, but of the last few the logarithm of the sum."""
    return [*np.max(rows, axis=0)[:-summed], *np.log1p(np.sum(rows, axis=0)[-summed:])]


def lexical_features(featuriser, texts, age_groups):
    """{label: its features}"""
    flags, forms, counts = texts.tokens["flags"].tolist(), texts.tokens["form"].tolist(), featuriser.statistics
    (seen_words, mentions), features = annotate(featuriser.annotator, texts), defaultdict(lambda: np.zeros(38))
    uses, words = Counter(form for form, own in zip(forms, flags, strict=True) if own & t.ACRONYM), list(seen_words)
    plain, in_context, links, cues = (defaultdict(list) for _ in range(4))
    for mention in mentions:
        start, stop, _, label, exact, gapped = mention
        by_label, seen, precision, lift = reliability(featuriser, flags, seen_words, mention)
        if stop - start == 1 and precision >= 0.4 and lift <= log(0.45):
            words[start] = 0
        ends = [
            max((b - a for a, b, *_, loose in mentions if a <= end < b and not loose), default=0)
            for end in (start, stop - 1)
        ]
        free, own, progress = min(ends) + gapped <= stop - start, flags[start], start / len(flags)
        title, adjusted = own & t.TITLE, min(1, precision * exp(lift))
        defines = [*flags, 0][stop] & (t.ACRONYM | t.BRACKETED) == t.ACRONYM | t.BRACKETED
        unbroken = not any(one & t.AFTER_GAP for one in flags[start + 1 : stop])
        plain[label].append([
            1, precision, precision * title, precision * free, by_label, max(0, log(precision * 100)) / 3,
            log1p(seen) / 5, title, exact and not gapped, unbroken, bool(own & t.ACRONYM),
            log(stop - start) * (not gapped), 1 - progress, progress, log1p(uses[forms[stop]]) * free if defines else 0,
            1, free and not gapped, precision,
        ])  # fmt: skip
        is_name = own & (t.CAPITALISED | t.ACRONYM | t.SENTENCE_START | t.TITLE) == t.CAPITALISED
        in_context[label].append([adjusted, adjusted * title, lift, bool(own & t.KEYWORD), is_name, adjusted])
    for label, rows in plain.items():
        best = reduced(rows, 3)
        strength = min(1, (best[1] + 2 * best[2]) * 0.6 * sqrt(len(rows)))
        features[label][:19], features[label][25:31] = [strength, *best], reduced(in_context[label], 1)
        for target in featuriser.links.descriptors[label].tolist():
            links[target].append(
                [strength * (label >= len(featuriser.mesh)), strength * (label < len(featuriser.mesh))] * 2
            )
    for token, own in enumerate(flags):
        pair = [] if own & t.SENTENCE_START else [words[token - 1] * 3 + words[token]]
        for phrase in [] if own & t.JOURNAL else [words[token], *pair]:
            for cue in rows_of(counts.cue_phrases, phrase):
                p, r = counts.cue_shares[cue] / 255
                cues[int(counts.cue_labels[cue])].append([p, p * (own & t.TITLE), sqrt(p * r), p, p**3, p * r])
    for groups, columns, summed in ((cues, slice(19, 25), 3), (links, slice(31, 35), 2)):
        for label in groups.keys() - {-1}:
            features[label][columns] = reduced(groups[label], summed)
    ranges, averages = (texts.tokens["ages"][texts.flagged(flag)].tolist() for flag in (t.AGE_RANGE, t.AGE_AVERAGE))
    for label, (first, end) in age_groups.items() if ranges or averages else ():
        overlaps = [any(low < end and high >= first for low, high in stated) for stated in (ranges, averages)]
        features[label][35:] = [*overlaps, bool(ranges) and not any(overlaps)]
    return features


def below(tree, labels, strengths):
    """`Batch.below` for one text."""
    marks = np.zeros((len(tree), 3), np.uint8)
    for label, (mention, cue) in zip(labels, (strengths * 255).astype(np.uint8), strict=True):
        for node in np.flatnonzero(tree.symbol == label) if label < tree.descriptor_count else ():
            own = mention, cue, max(mention, cue) * (node == tree.shallowest[label])
            while node != ROOT:
                marks[node], node = np.maximum(marks[node], own), tree.parent[node]
    return marks
