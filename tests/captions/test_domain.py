from medleaf.captions.domain import DomainVocabulary, is_domain_specific


def test_a_domain_has_its_words_in_any_form_and_no_everyday_ones():
    domain = DomainVocabulary(["bone", "granuloma", "left", "the", "12", "<unk>"])
    asked = ["bone", "bones", "granulomata", "left", "the", "12", "<unk>", "pizza", "bonfire"]
    assert [word for word in asked if word in domain] == ["bone", "bones", "granulomata"]


def test_an_everyday_word_is_specific_to_no_domain():
    assert [is_domain_specific(word) for word in ("big", "houses", "pizza")] == [False, False, True]
