"""Blocks as a query for each database. Every name is quoted and every block is bracketed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from medleaf.strategy.blocks import Block, Term, words

_OPERATOR = re.compile(r"and|or|not|use|adj\d*|near\d*|next|freq")


@dataclass(frozen=True, slots=True)
class Queries:
    pubmed: str
    ovid: str
    cochrane: str


def write_queries(blocks: Sequence[Block]) -> Queries:
    """A block with no terms is left out."""

    def query(write: Callable[[Term], str]) -> str:
        return " AND ".join(f"({' OR '.join(map(write, block.terms))})" for block in blocks if block.terms)

    return Queries(query(_pubmed), query(_ovid), query(_cochrane))


def _pubmed(term: Term) -> str:
    # PubMed's index has spaces for a name's brackets, and reads "&" as AND.
    name = " ".join(re.sub(r'[()\[\]&"]', " ", term.name).split())
    tag = {"text": "tiab", "concept": "nm", "heading": "mh" if term.explode else "mh:noexp"}[term.kind]
    return f'"{name}"[{tag}]'


def _ovid(term: Term) -> str:
    name = term.name.replace('"', " ")
    if term.kind == "heading":
        return f'{"exp " * term.explode}"{name}"/'
    # A concept is a substance, a rare disease or a protocol, and each has its own field.
    return f'"{name}".{"nm,rs,ps" if term.kind == "concept" else "ti,ab,kf"}.'


def _cochrane(term: Term) -> str:
    if term.kind == "heading":
        return f'[mh {"^" * (not term.explode)}"{term.name}"]'
    if term.kind == "concept":
        return f'"{" ".join(words(term.name))}":kw'
    if "*" not in term.name:
        return f'"{term.name}":ti,ab,kw'
    # An asterisk does not work within quotes.
    parts = [f'"{word}"' if _OPERATOR.fullmatch(word) else word for word in term.name.split()]
    return f"({' NEXT '.join(parts)}):ti,ab,kw"
