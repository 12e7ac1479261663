import shutil
from copy import copy
from dataclasses import replace

import pytest
from sqlalchemy import update

from medleaf.article import MAX_TEXT_CHARS, Article
from medleaf.checkpoints.registry import Registry
from medleaf.errors import UnavailableError
from medleaf.store import cursor, runs, schema
from medleaf.store.counters import read_counter
from medleaf.worker.nightly import run_nightly
from medleaf.worker.tagging import retag
from tests.support.citations import all_stored
from tests.support.corpus import make_articles
from tests.support.nlm import ERROR_PAGE, Reply, article_set, citation, deletion

pytestmark = pytest.mark.slow

TEXTS = make_articles(12, 1)
BOOK = f"""<PubmedBookArticle><BookDocument><PMID Version="1">2</PMID>
<Book><BookTitle>{TEXTS[1].title}</BookTitle></Book></BookDocument></PubmedBookArticle>"""
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def read(context, query, *arguments, **options):
    with context.database.reading() as connection:
        return query(connection, *arguments, **options)


def stored(context):
    return read(context, all_stored)


def titles(context):
    return {pmid: one.citation.article.title for pmid, one in stored(context).items()}


def check_tags(articles, tagger):
    for one in articles:
        [fresh] = tagger.predict([one.citation.article])
        assert one.prediction.model == tagger.version
        scores = {tag.ui: tag.score for tag in one.prediction.tags}
        assert scores == pytest.approx({tag.ui: tag.score for tag in fresh.tags}, abs=0.0015)


def counted(run):
    return {name: count for name, count in run.counts.items() if count}


def names(run):
    return [name.removeprefix("pubmed").removesuffix(".xml.gz") for name in run.files]


def publish_each(nlm, *files, folder="updatefiles"):
    """Each file adds the PMID that is its own number, and revises PMID 0 to a title that names it."""
    for name in files:
        records = [citation(int(name[3:]), TEXTS[0]), citation(0, Article(title=name))]
        nlm.publish(f"pubmed{name}", records, folder=folder)


def test_a_file_is_stored_with_the_taggers_own_tags(context, nlm, tiny_tagger):
    title_only = replace(TEXTS[2], abstract="")
    nlm.publish("pubmed26n1335", [citation(1, TEXTS[0]), BOOK, citation(3, title_only), citation(4, Article())])
    run = run_nightly(context)
    assert (run.state, counted(run)) == ("succeeded", {"new": 4})
    articles = stored(context)
    assert articles[1].prediction.tags
    check_tags(articles.values(), tiny_tagger)
    assert articles[1].citation.article.headings == TEXTS[0].headings
    assert (articles[2].citation.article.title, bool(articles[4].prediction.problem)) == (TEXTS[1].title, True)


@on_sqlite
def test_the_tagger_is_given_the_journal_year_and_keywords(context, nlm, data_dir):
    given, tagger = [], copy(context.tagger())
    tagger.predict = lambda articles: given.extend(articles) or context.tagger().predict(articles)
    nlm.publish("pubmed21n1298", xml=(data_dir / "formats" / "daily_update_piece.xml").read_bytes())
    run_nightly(replace(context, tagger=lambda: tagger))
    assert any(article.journal and article.year and article.keywords for article in given)


def test_only_changed_text_is_tagged_again(context, nlm):
    nlm.publish("pubmed26n1335", [citation(pmid, TEXTS[pmid]) for pmid in (1, 2, 3)])
    run_nightly(context)
    nlm.publish("pubmed26n1336", [citation(1, replace(TEXTS[1], journal="New")), citation(2, TEXTS[9]), deletion(3)])
    assert counted(run_nightly(context)) == {"unchanged": 1, "changed": 1, "deleted": 1}
    assert titles(context) == {1: TEXTS[1].title, 2: TEXTS[9].title}
    assert stored(context)[1].citation.article.journal == "New"
    assert read(context, read_counter, "articles_tagged") == 4


def test_the_first_run_takes_the_newest_and_later_ones_catch_up_across_the_year(context, nlm):
    publish_each(nlm, "25n1600", "25n1601")
    assert names(run_nightly(context)) == ["25n1601"]
    publish_each(nlm, "26n1336", "25n1602", "26n1335")
    run = run_nightly(context)
    assert (names(run), run.notes) == (["25n1602", "26n1335", "26n1336"], [])
    assert (set(titles(context)), titles(context)[0]) == ({0, 1601, 1602, 1335, 1336}, "26n1336")
    idle = run_nightly(replace(context, tagger=None))
    assert (idle.state, idle.files, counted(idle)) == ("succeeded", [], {})


@on_sqlite
def test_going_back_as_far_as_the_baseline_never_lets_older_text_win(context, nlm):
    publish_each(nlm, "26n0001", "26n0002", folder="baseline")
    publish_each(nlm, "26n0003", "26n0004", "26n0005")
    nlm.publish("pubmed26n0006", [deletion(2), citation(0, Article(title="newest"))])
    run_nightly(context)
    assert "26n0003.xml.gz to pubmed26n0006" in run_nightly(context, since="pubmed26n0099").error
    assert names(run_nightly(context, since="pubmed26n0005")) == ["26n0005"]
    assert names(run_nightly(context, since="all")) == ["26n0003", "26n0004"]
    run = run_nightly(context, since="baseline")
    assert (names(run), counted(run)) == (["26n0001", "26n0002"], {"new": 1, "superseded": 3})
    assert (set(titles(context)), titles(context)[0]) == ({0, 1, 3, 4, 5}, "newest")


@on_sqlite
@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        ("pubmed26n1336.xml.gz", Reply(bytes(1000), cut=True), "transfer"),
        ("pubmed26n1336.xml.gz", ERROR_PAGE, "checksum"),
        ("pubmed26n1336.xml.gz", Reply(b"", 404), "HTTP 404"),
        ("pubmed26n1336.xml.gz.md5", b"MD5(pubmed26n1336.xml.gz)= " + b"0" * 32, "not the published 000"),
        ("pubmed26n1336.xml.gz.md5", ERROR_PAGE, "holds no checksum"),
        ("", ERROR_PAGE, "names no file"),
    ],
    ids=["cut", "page", "absent", "wrong checksum", "page as checksum", "page as list"],
)
def test_a_file_that_fails_stops_the_cursor_and_is_tried_again(context, nlm, path, fault, cause):
    publish_each(nlm, "26n1335")
    run_nightly(context)
    publish_each(nlm, "26n1336", "26n1337")
    nlm.faults[f"/updatefiles/{path}"].extend([fault] * 9)
    run = run_nightly(context)
    assert (run.state, run.files) == ("failed", [])
    assert path.removesuffix(".md5") in run.error
    assert cause in run.error
    assert (read(context, cursor.newest_applied), set(titles(context))) == ("pubmed26n1335.xml.gz", {0, 1335})
    nlm.faults.clear()
    assert names(run_nightly(context)) == ["26n1336", "26n1337"]


@on_sqlite
def test_a_first_file_that_fails_is_not_passed_over_for_a_newer_one(context, nlm):
    nlm.publish("pubmed26n1335", xml=article_set([citation(n, TEXTS[n]) for n in range(1, 10)])[:-200])
    assert "pubmed26n1335.xml.gz: the XML is malformed" in run_nightly(context).error
    publish_each(nlm, "26n1336")
    assert run_nightly(context).state == "failed"
    nlm.publish("pubmed26n1335", [citation(n, TEXTS[n]) for n in range(9, 0, -1)])
    assert names(run_nightly(context)) == ["26n1335", "26n1336"]
    assert set(titles(context)) == {*range(10), 1336}


@on_sqlite
def test_a_file_can_be_skipped_and_asked_for_again(context, nlm):
    nlm.publish("pubmed26n1335", xml=ERROR_PAGE)
    assert run_nightly(context).state == "failed"
    publish_each(nlm, "26n1336")
    run = run_nightly(context, skip=["pubmed26n1335"])
    assert (names(run), run.notes) == (["26n1336"], ["pubmed26n1335.xml.gz was skipped on request"])
    assert "not waiting" in run_nightly(context, skip=["pubmed26n1336"]).error
    publish_each(nlm, "26n1335")
    assert names(run_nightly(context)) == []
    assert names(run_nightly(context, since="pubmed26n1335")) == ["26n1335"]


@on_sqlite
def test_a_load_of_the_baseline_can_be_given_up_and_taken_up_again(context, nlm):
    publish_each(nlm, "26n0001", "26n0002", "26n0003", folder="baseline")
    publish_each(nlm, "26n0004")
    assert "unfinished" in run_nightly(context, skip=["baseline"]).error
    run_nightly(context, since="baseline", one_file=True)
    nlm.faults["/baseline/"].extend([Reply(b"", 404)] * 9)
    run = run_nightly(context, skip=["baseline"])
    assert (run.state, names(run)) == ("succeeded", ["26n0001", "26n0004"])
    assert "from pubmed26n0002.xml.gz on" in run.notes[0]
    publish_each(nlm, "26n0005")
    assert names(run_nightly(context)) == ["26n0005"]
    nlm.faults.clear()
    assert names(run_nightly(context, since="baseline")) == ["26n0002", "26n0003"]


def test_a_whole_baseline_removes_what_it_no_longer_holds(context, nlm):
    nlm.publish("pubmed25n1600", [citation(pmid, TEXTS[pmid]) for pmid in range(1, 12)])
    run_nightly(context)
    too_long = Article(title="Long", abstract="a" * MAX_TEXT_CHARS)
    nlm.publish("pubmed26n0001", [citation(1, TEXTS[1]), citation(2, too_long)], folder="baseline")
    nlm.publish("pubmed26n0002", [citation(3, TEXTS[3])], folder="baseline")
    nlm.publish("pubmed26n0003", [citation(4, TEXTS[4])])
    run = run_nightly(context, since="baseline")
    assert (set(titles(context)), counted(run)) == ({1, 2, 3, 4}, {"unchanged": 3, "set_aside": 1})
    assert run.notes == ["7 records that the new baseline no longer holds were removed"]
    assert run_nightly(context).notes == []


@on_sqlite
@pytest.mark.parametrize("absent", ["26n0001", "26n0002", "26n0003", "26n0004"])
def test_a_baseline_that_may_be_incomplete_removes_nothing_until_it_is_whole(context, nlm, absent):
    def publish(name):
        publish_each(nlm, name, folder="updatefiles" if name == "26n0004" else "baseline")

    publish_each(nlm, "25n1600")
    run_nightly(context)
    for name in {"26n0001", "26n0002", "26n0003", "26n0004"} - {absent}:
        publish(name)
    assert "nothing is removed yet" in run_nightly(context, since="baseline").notes[-1]
    assert 1600 in titles(context)
    publish(absent)
    run_nightly(context, since="baseline")
    assert set(titles(context)) == {0, 1, 2, 3, 4}


@on_sqlite
def test_a_file_that_release_0_1_0_applied_is_read_again_on_request(context, nlm):
    publish_each(nlm, "26n1335")
    run_nightly(context)
    with context.database.writing() as connection:
        connection.execute(update(schema.files).values(counts=None))
    assert [names(run_nightly(context, since=since)) for since in (None, "all", "all")] == [[], ["26n1335"], []]


def test_bad_records_are_set_aside_with_their_reasons(context, nlm):
    long = Article(title="Long", abstract="a" * MAX_TEXT_CHARS)
    nlm.publish("pubmed26n1335", [citation("x", TEXTS[0]), citation(2, long), citation(3, TEXTS[3])])
    run = run_nightly(context)
    assert (run.state, counted(run), set(titles(context))) == ("succeeded", {"new": 1, "set_aside": 2}, {3})
    assert [(row.record, row.reason) for row in read(context, runs.list_set_aside, run.id)] == [
        ("x", "its PMID or version is not a valid number"),
        ("2", "its title and abstract are over 100,000 characters"),
    ]


@on_sqlite
def test_late_and_republished_files_are_applied(context, nlm):
    publish_each(nlm, "26n1335")
    run_nightly(context)
    publish_each(nlm, "26n1337")
    assert "between pubmed26n1335.xml.gz and pubmed26n1337" in run_nightly(context).notes[0]
    publish_each(nlm, "26n1336")
    nlm.publish("pubmed26n1335", [citation(7, TEXTS[7]), citation(0, Article(title="mended"))])
    run = run_nightly(context)
    assert names(run) == ["26n1335", "26n1336"]
    assert run.notes == ["pubmed26n1335.xml.gz was published again with another checksum"]
    assert (set(titles(context)), titles(context)[0]) == ({0, 7, 1335, 1336, 1337}, "26n1337")


@on_sqlite
def test_a_file_that_went_with_its_year_does_not_block_the_next(context, nlm):
    nlm.publish("pubmed25n1700", xml=ERROR_PAGE)
    run_nightly(context)
    nlm.withdraw("pubmed25")
    publish_each(nlm, "26n1335")
    run = run_nightly(context)
    assert names(run) == ["26n1335"]
    assert any("pubmed25n1700.xml.gz went with its year" in note and "baseline" in note for note in run.notes)


def test_an_interrupted_run_is_resumed_where_it_stopped(context, nlm):
    def interrupt():
        raise KeyboardInterrupt

    nlm.publish("pubmed26n1335", [citation("x", TEXTS[0]), *(citation(n, text) for n, text in enumerate(TEXTS))])
    with pytest.raises(KeyboardInterrupt):
        run_nightly(replace(context, wake=interrupt))
    run_nightly(context)
    history = [(run.state, counted(run)) for run in read(context, runs.list_runs)]
    assert history == [("succeeded", {"new": 12, "set_aside": 1}), ("interrupted", {})]
    assert [len(read(context, runs.list_set_aside, run)) for run in (2, 1)] == [1, 0]
    assert titles(context) == {n: text.title for n, text in enumerate(TEXTS)}


def test_a_run_that_was_taken_over_writes_no_more(context, nlm):
    def take_over():
        with context.database.writing() as connection:
            runs.take_run(connection)

    nlm.publish("pubmed26n1335", [citation(n, text) for n, text in enumerate(TEXTS)])
    with pytest.raises(UnavailableError, match="taken over"):
        run_nightly(replace(context, wake=take_over))
    assert [counted(run) for run in read(context, runs.list_runs)] == [{}, {"new": 4}]


def test_a_second_run_leaves_the_first_alone(context, nlm):
    publish_each(nlm, "26n1335")
    second = []
    assert run_nightly(replace(context, wake=lambda: second.append(run_nightly(context)))).state == "succeeded"
    assert second == [None]


@on_sqlite
def test_one_run_can_go_on_a_file_at_a_time(context, nlm):
    publish_each(nlm, "26n1335", "26n1336")
    first, second = run_nightly(context, since="all", one_file=True), run_nightly(context, one_file=True)
    assert (first.id, first.state) == (second.id, "waiting")
    assert (second.state, names(second)) == ("succeeded", ["26n1335", "26n1336"])


@on_sqlite
def test_the_command_also_takes_files_that_came_while_a_run_waited(context, nlm):
    publish_each(nlm, "26n1335", "26n1336")
    assert run_nightly(context, since="all", one_file=True).state == "waiting"
    publish_each(nlm, "26n1337")
    assert names(run_nightly(context)) == ["26n1335", "26n1336", "26n1337"]


def test_articles_are_tagged_again_after_a_promotion(context, nlm, home, second_tiny_checkpoint):
    nlm.publish("pubmed26n1335", [citation(n, text) for n, text in enumerate(TEXTS)])
    run_nightly(context)
    assert sum(retag(context)) == 0
    shutil.copytree(second_tiny_checkpoint.folder, home / "models" / second_tiny_checkpoint.version)
    Registry(home).promote(second_tiny_checkpoint)
    assert sum(retag(context)) == len(TEXTS)
    assert context.tagger().version == second_tiny_checkpoint.version
    check_tags(stored(context).values(), context.tagger())
    assert sum(retag(context)) == 0


def test_a_piece_of_a_real_update_file(context, nlm, data_dir):
    nlm.publish("pubmed21n1298", xml=(data_dir / "formats" / "daily_update_piece.xml").read_bytes())
    run = run_nightly(context)
    assert (run.state, run.counts["deleted"], sum(run.counts.values())) == ("succeeded", 20, 36)
    assert stored(context)[10704411].citation.article.headings
