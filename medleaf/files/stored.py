"""A record as one line of JSON. Jobs store these, so every version must stay readable."""

import json
from dataclasses import replace

from medleaf.article import Article
from medleaf.files.readers.columns import record_from_columns
from medleaf.files.readers.ris import ris_record
from medleaf.files.records import Place, Record


def dump_record(record: Record) -> str:
    stored = {name: getattr(record, name) for name in ("layout", "fields", "problem", "separator", "place")}
    return json.dumps({"version": 2, "article": record.article.as_dict(), **stored})


def load_record(line: str | bytes) -> Record:
    stored = json.loads(line)
    fields = tuple((name, value) for name, value in stored["fields"])
    if stored["version"] == 1:  # it kept the authors, DOI and the rest only in `fields`
        record = ris_record(fields) if stored["layout"] == "ris" else record_from_columns(fields)
        return replace(record, article=replace(record.article, **stored["article"]), problem=stored["problem"])
    article, place = Article.from_dict(stored["article"]), stored["place"] and Place(*stored["place"])
    return Record(article, stored["layout"], fields, stored["problem"], stored["separator"], place)
