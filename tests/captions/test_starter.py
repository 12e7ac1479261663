"""The shipped caption model."""

import re

from medleaf.captions.text import letters, split_sentences
from medleaf.training.captions.corpus import read_corpus


def test_fits_in_10_mb(captions_checkpoint):
    assert sum(path.stat().st_size for path in captions_checkpoint.folder.iterdir()) <= 10_000_000


def test_no_sentence_breaks_off_or_pairs_a_word_with_itself(captioner):
    served = " ".join(caption.text for caption in captioner.generate(n=1000, seed=2).captions)
    assert not re.findall(r"\b(?:is|are|no|and|or|the|of)\.|\b(\w+) (?:and|or) \1\b", served)


def test_serves_no_report_and_holds_none(captioner, data_dir, captions_checkpoint):
    reports = read_corpus(data_dir / "openi" / "NLMCXR_reports.tgz").reports
    known = {letters(text) for report in reports for text in (report.caption, report.impression)}
    assert not known & {letters(caption.text) for caption in captioner.generate(n=1000, seed=0).captions}
    for start, end in zip(reports[:5], reports[5:10], strict=True):
        assert not known & {letters(step.text) for step in captioner.interpolate(start.caption, end.caption, 3)}

    held = b" ".join(path.read_bytes() for path in captions_checkpoint.folder.iterdir())
    phrases = [" ".join(run.decode().lower().split()) for run in re.findall(rb"[A-Za-z ]{12,}", held)]
    sentences = {" ".join(s) for report in reports for s in split_sentences(report.text) if len(s) > 2}
    sentences -= set(captioner.findings)
    assert not [phrase for phrase in phrases if any(sentence in phrase for sentence in sentences)]
