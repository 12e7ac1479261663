"""The PubMed articles that the nightly runs have tagged: searching, exporting and following them."""

import re
from datetime import date
from functools import partial
from typing import Annotated, Literal
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field, field_validator
from sqlalchemy import Connection

from medleaf.files.options import Format
from medleaf.pubmed.eutils import MAX_PMID
from medleaf.service import atom
from medleaf.service.access import signed_link
from medleaf.service.backend import BackendDep
from medleaf.service.dependencies import MeshDep, SettingsDep
from medleaf.service.routes.article_schemas import StoredArticle, stored_article
from medleaf.service.routes.paging import Page, Paging
from medleaf.service.streaming import WrittenResponse
from medleaf.store import articles
from medleaf.store.citations import sort_key_of
from medleaf.store.export import export_articles
from medleaf.store.index import Indexer
from medleaf.store.search import search
from medleaf.store.terms import Search

router = APIRouter(tags=["PubMed"])

FEED_ENTRIES = 200
_SEARCH_FIELDS = ("mesh", "any", "not", "by", "since", "until")
_MEDIA_TYPES = {"atom": atom.MEDIA_TYPE} | {str(format): format.media_type for format in Format}


class ArticleQuery(Paging):
    mesh: list[str] = Field(
        [],
        description="All of these. A heading's UI, name or entry term, with its narrower ones; or as in PubMed "
        "`Asthma/drug therapy`, `Asthma[majr]`, `Asthma[mh:noexp]`, `surgery[sh]`, `Review[pt]` or `semaglutide[nm]`.",
        examples=[["D009203"]],
    )
    any_of: list[str] = Field([], alias="any", description="At least one of these.")
    none_of: list[str] = Field([], alias="not", description="None of these.")
    by: Indexer = Field("medleaf", description="Whose indexing is searched.")
    since: date | None = Field(None, description="Entered PubMed on this day or later.")
    until: date | None = Field(None, description="Entered PubMed on this day or earlier.")
    format: Format | Literal["atom"] | None = Field(None, description="A feed of the newest, or a file of every match.")
    signature: str | None = Field(None, description="Stands in for the API key in the addresses of `links`.")

    @field_validator("since", "until", mode="before")
    @classmethod
    def _refuse_timestamps(cls, day: object) -> object:
        """pydantic would read 2026 or 20260105 as seconds since 1970."""
        if isinstance(day, str) and not re.match(r"\d{4}-", day):
            raise ValueError("write a day as YYYY-MM-DD")
        return day


class ArticlePage(Page):
    items: list[StoredArticle]
    total: int = Field(description="The matches on all pages.", examples=[1])
    total_exact: bool = Field(description="If false, there are at least `total`.")
    links: dict[str, str] = Field(description="This search as `atom` and in each file format. They need no API key.")


class ChangeQuery(Paging):
    limit: int = Field(200, ge=1, le=1000)


class Change(BaseModel):
    pmid: int = Field(examples=[40000001])
    deleted: bool
    article: StoredArticle | None = Field(description="As it is now; null if it is deleted.")


class ChangePage(BaseModel):
    items: list[Change]
    next: str = Field(description="Pass it as `after`, now or on a later day. A page with no items is the end.")


@router.get(
    "/articles",
    response_model=ArticlePage,
    responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values() if kind != "application/json"}}},
)
async def search_articles(
    asked: Annotated[ArticleQuery, Query()], request: Request, backend: BackendDep, mesh: MeshDep, settings: SettingsDep
) -> ArticlePage | Response:
    """Find stored articles by Medleaf's or NLM's indexing and by date, newest first."""
    given = [(name, value) for name, value in request.query_params.multi_items() if name in _SEARCH_FIELDS]
    wanted = Search(all_of=asked.mesh, **asked.model_dump(include={"any_of", "none_of", "by", "since", "until"}))
    query = await backend.read(lambda connection: wanted.resolve(connection, mesh))
    if isinstance(asked.format, Format):
        headers = {
            "Content-Type": asked.format.media_type,
            "Content-Disposition": f'attachment; filename="articles.{asked.format}"',
        }
        return WrittenResponse(
            partial(export_articles, backend.database, query, asked.format), backend.exports, headers
        )

    def feed(connection: Connection) -> Response:
        limit = asked.limit if "limit" in request.query_params else FEED_ENTRIES
        found = search(connection, query, after=asked.key, limit=limit).articles
        address = str(request.url.replace(query=urlsplit(signed_link(settings, [*given, ("format", "atom")])).query))
        xml = atom.write_feed(found, title=f"Medleaf: {wanted}", identity=urlencode(given), address=address)
        return Response(xml, media_type=atom.MEDIA_TYPE)

    def page(connection: Connection) -> ArticlePage:
        found, total, exact = search(connection, query, after=asked.key, limit=asked.limit + 1)
        items, after = asked.cut(found, lambda stored: sort_key_of(stored.citation))
        links = {format: signed_link(settings, [*given, ("format", format)]) for format in _MEDIA_TYPES}
        return ArticlePage(
            items=list(map(stored_article, items)), next=after, total=total, total_exact=exact, links=links
        )

    return await (backend.read(feed) if asked.format else backend.read(page))


@router.get("/articles/{pmid}")
async def get_article(
    pmid: Annotated[int, Path(ge=0, le=MAX_PMID, examples=[40000001])], backend: BackendDep
) -> StoredArticle:
    """One stored article with its tags. It is gone once NLM has deleted it."""
    return stored_article(await backend.read(lambda connection: articles.get_article(connection, pmid)))


@router.get("/changes")
async def list_changes(asked: Annotated[ChangeQuery, Query()], backend: BackendDep) -> ChangePage:
    """New, revised, retagged and deleted articles, oldest change first. Following it gives a copy of the store."""

    def read(connection: Connection) -> ChangePage:
        changes = articles.list_changes(connection, after=asked.key or 0, limit=asked.limit)
        items = [
            Change(pmid=pmid, deleted=not stored, article=stored and stored_article(stored))
            for _, pmid, stored in changes
        ]
        return ChangePage(items=items, next=str(changes[-1].sequence if changes else asked.key or 0))

    return await backend.read(read)
