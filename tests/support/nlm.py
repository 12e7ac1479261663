"""A stand-in for NLM's servers on loopback, and files in its format."""

import gzip
import hashlib
import threading
from collections import defaultdict, deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

ERROR_PAGE = b"<!DOCTYPE html><html><head><title>Sorry</title></head><body>Please try again later.</body></html>"


def citation(pmid, article, *, version=1, entered="2026-01-05"):
    """One PubmedArticle, with the text and headings of `article`."""
    abstract = f"<Abstract><AbstractText>{escape(article.abstract)}</AbstractText></Abstract>" * bool(article.abstract)
    headings = "".join(
        f'<MeshHeading><DescriptorName UI="{heading.ui}" MajorTopicYN="{"Y" if heading.major else "N"}">'
        f"{escape(heading.name)}</DescriptorName></MeshHeading>"
        for heading in article.headings
    )
    history = ""
    if entered:
        day = "<Year>{}</Year><Month>{}</Month><Day>{}</Day>".format(*str(entered).split("-"))
        history = f'<History><PubMedPubDate PubStatus="entrez">{day}</PubMedPubDate></History>'
    return (
        f'<PubmedArticle><MedlineCitation Status="MEDLINE"><PMID Version="{version}">{pmid}</PMID><Article>'
        f"<Journal><Title>{escape(article.journal)}</Title></Journal>"
        f"<ArticleTitle>{escape(article.title)}</ArticleTitle>{abstract}</Article>"
        f"<MeshHeadingList>{headings}</MeshHeadingList></MedlineCitation><PubmedData>{history}</PubmedData>"
        "</PubmedArticle>"
    )


def deletion(*pmids, version=1):
    listed = "".join(f'<PMID Version="{version}">{pmid}</PMID>' for pmid in pmids)
    return f"<DeleteCitation>{listed}</DeleteCitation>"


def article_set(records):
    return "\n".join(['<?xml version="1.0"?>', "<PubmedArticleSet>", *records, "</PubmedArticleSet>"]).encode()


def update_file(name, records=(), *, xml=None):
    """A file and its checksum, by their names."""
    name, packed = f"{name}.xml.gz", gzip.compress(xml or article_set(records), compresslevel=1, mtime=0)
    return {name: packed, f"{name}.md5": f"MD5({name})= {hashlib.md5(packed).hexdigest()}\n".encode()}


def write_update_file(folder, name, records):
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, content in update_file(name, records).items():
        (folder / file_name).write_bytes(content)


@dataclass
class Reply:
    body: bytes
    status: int = 200
    cut: bool = False
    """Announce the whole body, send half of it and hang up."""
    etag: str = ""
    """With one, a request for a range is honoured."""


@dataclass
class Request:
    method: str
    target: str
    fields: dict


class StandIn:
    """`pages` maps a path to bytes, a Reply or a function of the request's fields. `faults` are served first."""

    def __init__(self):
        self.url = ""
        self.reset()

    def reset(self):
        self.pages, self.faults, self.requests = {}, defaultdict(deque), []

    def publish(self, name, records=(), *, xml=None, folder="updatefiles"):
        self.pages |= {f"/{folder}/{file}": body for file, body in update_file(name, records, xml=xml).items()}

    def withdraw(self, name):
        self.pages = {path: page for path, page in self.pages.items() if name not in path}

    def reply_to(self, path, fields):
        page = self.faults[path].popleft() if self.faults[path] else self.pages.get(path)
        if page is None and path.endswith("/"):
            names = [other.removeprefix(path) for other in list(self.pages) if other.startswith(path)]
            links = "".join(f'<a href="{name}">{name}</a>\n' for name in reversed(names))
            page = f'<html><body><pre><a href="README.txt">README.txt</a>\n{links}</pre></body></html>'.encode()
        page = page(fields) if callable(page) else page
        return Reply(ERROR_PAGE, 404) if page is None else page if isinstance(page, Reply) else Reply(page)


@contextmanager
def standing_in():
    stand_in = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, form = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            fields = dict(parse_qsl(url.query or form))
            stand_in.requests.append(Request(self.command, self.path, fields))
            reply = stand_in.reply_to(url.path, fields)
            if reply.etag and self.headers["If-Range"] == reply.etag:
                start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
                reply = replace(reply, body=reply.body[start:], status=206)
            with suppress(ConnectionError):  # the client was killed
                self.send_response(reply.status)
                if reply.etag:
                    self.send_header("ETag", reply.etag)
                self.send_header("Content-Length", str(len(reply.body)))
                self.end_headers()
                self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()
