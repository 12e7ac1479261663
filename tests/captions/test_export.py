import io

from medleaf.captions.export import write_captions
from medleaf.captions.results import Caption, CaptionStream


def test_a_label_from_a_users_table_stays_text_in_a_spreadsheet():
    captions = [Caption("Scar, nodule.", "=1+1", ["nodule", "scarring"]), Caption("Clear.", None, [])]
    write_captions(CaptionStream("v", 7, iter(captions)), "csv", out := io.BytesIO())
    assert out.getvalue().decode().splitlines() == [
        "text,label,findings,model,seed",
        '"Scar, nodule.",\'=1+1,nodule; scarring,v,7',
        "Clear.,,,v,7",
    ]
