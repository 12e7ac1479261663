import pytest

from medleaf.text.cleaning import plain_text, without_notices


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("<i>E. coli</i> and CO<inf>2</inf>, 10<sup>5</sup>", "E. coli and CO2, 10^5"),
        ("&lt;i&gt;In vitro&lt;/i&gt; &amp; &#946;&nbsp;cells", "In vitro & β cells"),
        ('<h4>Aims</h4><p class="a">One.</p><jats:p>Two.<br/>Three.</jats:p>', "Aims: One. Two. Three."),
        ("<table><tr><td>Dose</td><td><named-content>CO</named-content>2</td></tr></table>", "Dose CO2"),
        ("at <mml:math>\n <mml:mi>T</mml:mi>\n <mml:mn>2</mml:mn>\n</mml:math> weighting", "at T2 weighting"),
    ],
)
def test_markup_is_removed(marked, plain):
    assert plain_text(marked) == plain


@pytest.mark.parametrize("text", ["p<0.05 and age>65", "if a<b and c>d", "R&D on H&E&notes", "c.76A>T, <LOD>"])
def test_what_only_looks_like_markup_is_kept(text):
    assert plain_text(text) == text


ABSTRACT = "Gout is common in sailors. " + "We followed them for a year, and most of them recovered. " * 6 + "It hurt."


@pytest.mark.parametrize(
    "notice",
    [
        "(PsycINFO Database Record (c) 2019 APA, all rights reserved)",
        "(PsycInfo Database Record (c) 2021 APA, all rights reserved) (Source: journal abstract)",
        "[ABSTRACT FROM AUTHOR] Copyright of J. Toes is the property of Foot Press and may not be sent to any list "
        "without the written leave of its holder, whoever that may be. However, users may print it for their own use. "
        "This abstract may be abridged. No warranty is given. (Copyright applies to all Abstracts.)",
        "© 2020, © 2020 The Author(s). Published by Foot Press on behalf of the Gout Society.",
        "Copyright © 2019 Foot B.V. All rights reserved.",
        "(C) 2011 Foot Inc.",
        "© The Author(s) 2021.",
        "Published by Foot Ltd.",
        "This article is protected by copyright. All rights reserved.",
        "Crown Copyright 2004.",
        "[Copyright &y& Elsevier]",
        "Copyright Foot Press 2020.",
        "COPYRIGHT 2019 Foot",
        "Copyright ⓒ 2019 Korean Foot Society.",
        "Reprinted by permission of Foot Press",
        "Adapted from the source document.",
        "This is a U.S. Government work and so is free to all.",
        "This work is licensed under terms that let anyone share it.",
        "© 2015 Société nationale française de médecine du pied.",
    ],
)
def test_a_notice_at_the_end_is_cut(notice):
    assert without_notices(f"{ABSTRACT} {notice}") == without_notices(ABSTRACT + notice) == ABSTRACT


@pytest.mark.parametrize(
    "notice",
    [
        *("© 2015 Foot Ltd", "© 2016 Foot B.V.", "© 2014 S. Foot AG, Basel. All rights reserved. "),
        *("© 2018 The Author(s) ", "© 2016 American Society of Toes ", "© 2016 The Authors", "© 2017 "),
    ],
)
def test_a_notice_at_the_start_becomes_spaces(notice):
    for abstract in (ABSTRACT, f"We followed 120 sailors with gout. {ABSTRACT}"):
        assert without_notices(notice + abstract) == " " * len(notice) + abstract


@pytest.mark.parametrize(
    "text",
    [
        "We scored (a) pain, (b) sleep and (c) 2000 steps.",
        "The GoutQoL© questionnaire was used.",
        "Copyright law limits the sharing of scales. Trials published by Cochrane were read.",
        "Gout hurts. The GoutQoL © 2007 was used. It was brief.",
        "Pain (GoutQoL, © 2007 Foot Press) was scored twice.",
        "Gout hurts. Published by WHO in 2015, the guideline advises rest.",
        "Gout hurts. Published 2019 guidelines advise bed rest.",
        "Human rights matter. Published trials were few.",
    ],
)
def test_what_only_looks_like_a_notice_is_kept(text):
    assert without_notices(text) == text
