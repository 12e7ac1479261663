"""`medleaf learn`."""

import logging


def learn() -> None:
    """Continue the current tagger on the stored articles that NLM has indexed, and on users' corrections.

    The result becomes current only if it scores better on held-out articles. If it is stopped, it resumes next time.
    """
    from medleaf.cli.tables import markdown
    from medleaf.settings import load_settings
    from medleaf.store.database import Database
    from medleaf.training.learning import learn

    logging.basicConfig(format="%(message)s")
    logging.getLogger("medleaf").setLevel(logging.INFO)
    with Database(load_settings()) as database:
        outcome = learn.learn(database)
    counts = outcome.counts
    print(
        f"New to {outcome.current}: {counts['articles']:,} articles and {counts['corrections']:,} corrections to learn "
        f"from, {counts['held_out']:,} held out, and {counts['doubtful']:,} passed over for doubtful indexing."
    )
    if rows := [
        {"micro-F1": one.part, "records": one.articles, "current": f"{one.current:.4f}", "new": f"{one.new:.4f}"}
        for one in outcome.figures
    ]:
        print(f"\n{markdown(rows)}\n")
    if outcome.promoted:
        print(f"Promoted {outcome.promoted}. To go back: medleaf models promote {outcome.current}")
        if database.settings.learn_hour is not None:
            print("Unset MEDLEAF_LEARN_HOUR if you do, or the next run will learn the same records again.")
    else:
        print(f"Nothing was promoted: {outcome.objection}.")
