import subprocess
import sys

import pytest

from medleaf.errors import InputError
from medleaf.settings import Settings
from medleaf.worker.broker import Broker, make_celery
from tests.support.server import environment


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#x", "hunter2?x", "hunter2;x", "9/hunter2", "[hunter2"])
def test_a_password_that_breaks_the_url_is_not_echoed(password):
    with pytest.raises(InputError, match="MEDLEAF_BROKER_URL") as error:
        Broker(Settings(broker_url=f"redis://127.0.0.1:{password}@127.0.0.1:9/0"))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("url", ["redis://:a%2Fb@127.0.0.1:9/0", "redis://:a@127.0.0.1:9/0;redis://:a@127.0.0.1:9/1"])
def test_a_sound_url_is_taken(url):
    assert make_celery(Settings(broker_url=url)).conf.broker_url == url


@pytest.mark.slow
def test_a_worker_does_not_log_uploaded_text_when_its_tagger_crashes(tmp_path):
    program = """
import pathlib, sys, types
from medleaf.tagger.tags import TagOptions
from medleaf.worker import celery_app, job_files

def predict(articles, *_):
    return articles[0].title or int(articles[0].abstract)

crashing = types.SimpleNamespace(predict=predict, check_options=id)
celery_app.promoted_tagger = lambda _: lambda: crashing
celery_app.app.log.setup(loglevel="INFO")
job_files.create_job(celery_app._context().database, pathlib.Path(sys.argv[1]), "upload.txt", TagOptions())
celery_app.app.tasks["medleaf.tag"].apply()
"""
    (upload := tmp_path / "upload.txt").write_text("Unpublished findings.")
    given = environment(tmp_path, broker_url="redis://127.0.0.1:9/0")
    log = subprocess.run([sys.executable, "-c", program, upload], env=given, capture_output=True, text=True).stderr
    assert "in tag_records" in log
    assert "ValueError" in log
    assert "Unpublished" not in log


@pytest.mark.slow
def test_a_worker_does_not_log_a_mirrors_password(nlm, tmp_path):
    program = """
from medleaf.worker.celery_app import app, nightly
app.log.setup(loglevel="INFO")
nightly()
"""
    nlm.publish("pubmed26n1335")
    mirror = nlm.url.replace("://", "://me:hunter2@") + "/updatefiles/"
    given = environment(tmp_path, pubmed_url=mirror, broker_url="redis://127.0.0.1:9/0")
    log = subprocess.run([sys.executable, "-c", program], env=given, capture_output=True, text=True).stderr
    assert "run 1 succeeded" in log
    assert "hunter2" not in log


@pytest.mark.slow
def test_a_worker_pauses_after_a_full_disk(tmp_path):
    program = """
from medleaf.errors import UnavailableError
from medleaf.worker import celery_app

def full(context):
    print("tried")
    raise UnavailableError("the disk is full")

celery_app.tag_job_chunk = full
for _ in range(5):
    celery_app.tag()
"""
    given = environment(tmp_path, broker_url="redis://127.0.0.1:9/0")
    done = subprocess.run([sys.executable, "-c", program], env=given, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("tried\n", "tagging must wait: the disk is full\n")
