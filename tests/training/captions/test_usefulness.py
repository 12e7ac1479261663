from medleaf.training.captions.corpus import Corpus
from medleaf.training.captions.report import Report
from medleaf.training.captions.usefulness import usefulness
from tests.support.captions import make_reports


def test_a_classifier_is_scored_on_the_reports_own_codes(captioner):
    def codes(text):
        return [
            code for word, code in (("nodule", "Nodule/lung"), ("enlarged", "Cardiac Shadow/enlarged")) if word in text
        ]

    reports = [Report.of(text, "", label, i, codes(text)) for i, (text, label) in enumerate(make_reports(200))]
    table = usefulness(captioner, ["Lungs are clear."] * 200, Corpus("reports", reports), "test")
    scores = {row["trained on"]: row["mean average precision"] for row in table}
    assert scores["real reports"] > 0.9
    assert scores["captions, half ordered by finding"] > 0.6 > scores["LSTM captions"]
