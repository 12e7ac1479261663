"""A small extract of MeSH, and made-up articles that a tiny tagger can learn from in seconds."""

import gzip
import random
from dataclasses import replace

from lxml import etree
from lxml.builder import E

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.mesh.concepts import Concepts
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import ConceptRecord, Descriptor, QualifierRecord
from medleaf.mesh.thesaurus import Thesaurus

# UI, name, tree numbers, entry terms. Some levels are missing, as in any extract.
_ROWS = """
D000818|Animals|B01.050|
D006801|Humans|B01.050.150.900.649.313.988.400.112.400.400|Human
D051379|Mice|B01.050.150.900.649.313.992.635.505.500|Mouse
D008297|Male||
D005260|Female||
D007239|Infections|C01|
D009369|Neoplasms|C04|Cancer;Tumors
D009371|Neoplasms by Site|C04.588|
D001943|Breast Neoplasms|C04.588.180 C17.800.090.500|Breast Cancer
D008175|Lung Neoplasms|C04.588.894.797.520 C08.381.540|Lung Cancer
D012140|Respiratory Tract Diseases|C08|
D008171|Lung Diseases|C08.381|
D001249|Asthma|C08.127.108 C08.381.495.108|Bronchial Asthma
D011014|Pneumonia|C01.748.610 C08.381.677|Lung Inflammation
D002318|Cardiovascular Diseases|C14|
D006973|Hypertension|C14.907.489|Blood Pressure, High
D004700|Endocrine System Diseases|C19|
D003920|Diabetes Mellitus|C18.452.394.750 C19.246|
D003924|Diabetes Mellitus, Type 2|C18.452.394.750.149 C19.246.300|Type 2 Diabetes
D009930|Organic Chemicals|D02|
D008687|Metformin|D02.078.370.141.450|Dimethylbiguanidine
D007052|Ibuprofen|D02.241.223.701.430|
D014801|Vitamin A|D02.455.326.271.665.202.495.818|Retinol
D013629|Tamoxifen|D02.455.426.559.389.150.700.900|
D001241|Aspirin|D02.455.426.559.389.657.410.595.176|Acetylsalicylic Acid
D015850|Interleukin-6|D12.644.276.374.465.224|IL-6
D014409|Tumor Necrosis Factor-alpha|D12.644.276.374.500.800|TNF-alpha
D013812|Therapeutics|E02|
D005081|Exercise Therapy|E02.779.483|
D011878|Radiotherapy|E02.815|Radiation Therapy
D009272|Persons|M01|
D009273|Age Groups|M01.060|
D000328|Adult|M01.060.116|
D000368|Aged|M01.060.116.100|Elderly
D002648|Child|M01.060.406|Children
D016449|Randomized Controlled Trial|V03.175.250.500.500|
D016428|Journal Article|V02.600|
"""
QUALIFIERS = [
    QualifierRecord("Q000188", "drug therapy", ("Y11.020",), "DT"),
    QualifierRecord("Q000627", "therapeutic use", ("Y10",), "TU"),
    QualifierRecord("Q000628", "therapy", ("Y11",), "TH"),
]
_ALLOWED = {"C": ("Q000188", "Q000628"), "D": ("Q000627",)}
CONCEPTS = [
    ConceptRecord("C000001", "zorbafen", ("D009930",), ("ZB-41",)),
    ConceptRecord("C000002", "ABQ1 protein, human", ("D015850",)),
    ConceptRecord("C000003", "Abq1 protein, mouse", ("D015850",)),
    ConceptRecord("C000004", "quorlimab", ("D009930",)),
]
DESCRIPTORS = [
    Descriptor(ui, name, tuple(numbers.split()), tuple(filter(None, terms.split(";"))), _ALLOWED.get(numbers[:1], ()))
    for ui, name, numbers, terms in (row.split("|") for row in _ROWS.strip().splitlines())
]
BY_NAME = {descriptor.name: descriptor for descriptor in DESCRIPTORS}
NEVER_IN_TRAINING = "Ibuprofen"

_DISEASES = [
    *("Breast Neoplasms", "Lung Neoplasms", "Neoplasms", "Asthma"),
    *("Pneumonia", "Hypertension", "Diabetes Mellitus, Type 2"),
]
_TREATMENTS = ["Metformin", "Tamoxifen", "Aspirin", "Vitamin A", "Exercise Therapy", "Radiotherapy"]
_SUBJECTS = {
    "women": ["Humans", "Female", "Adult"],
    "men": ["Humans", "Male", "Adult"],
    "children": ["Humans", "Child"],
    "elderly patients": ["Humans", "Aged"],
    "mice": ["Animals", "Mice"],
}
_FILLERS = [
    "Outcomes were recorded at every visit.",
    "The groups were alike at the start.",
    "Few side effects were seen.",
    "The benefit lasted through follow-up.",
    "Larger studies should confirm this.",
    "Symptoms eased within weeks.",
]


def make_mesh():
    return Thesaurus(DESCRIPTORS, 2024, QUALIFIERS, Concepts.build(CONCEPTS))


def make_edition():
    return Edition(make_mesh(), CONCEPTS)


def make_records(n, seed=0):
    """`make_articles`, with qualifiers, publication types and supplementary concepts. None names quorlimab."""
    rng, records = random.Random(seed), []
    for article in make_articles(n, seed):
        disease, treatment, *subjects = article.headings
        drug_therapy, use, therapy = (Qualifier(one.ui, one.name, True) for one in QUALIFIERS)
        is_drug = BY_NAME[treatment.name].qualifiers
        disease = replace(disease, qualifiers=(drug_therapy if is_drug else therapy,))
        treatment = replace(treatment, qualifiers=(replace(use, major=False),) if is_drug else ())
        abstract, types, concepts = article.abstract, article.publication_types, []
        if rng.random() < 0.4:
            abstract, types = f"{abstract} Allocation was random.", (*types, "Randomized Controlled Trial")
        if rng.random() < 0.3:
            abstract, concepts = f"{abstract} Some took zorbafen.", [CONCEPTS[0]]
        elif rng.random() < 0.5:
            abstract, concepts = f"{abstract} ABQ1 rose.", [CONCEPTS[2 if subjects[0].name == "Animals" else 1]]
        indexing = {
            "headings": (disease, treatment, *subjects),
            "publication_types": types,
            "supplementary": tuple(Concept(one.ui, one.name) for one in concepts),
        }
        records.append(replace(article, abstract=abstract, **indexing))
    return records


def make_articles(n, seed=0):
    """Articles with PMIDs that differ from seed to seed."""
    rng = random.Random(seed)
    return [_article(rng, str(1_000_000 * (seed + 1) + number)) for number in range(n)]


def _article(rng, pmid):
    disease, treatment, subjects = (rng.choice(list(names)) for names in (_DISEASES, _TREATMENTS, _SUBJECTS))
    ill, cure = (rng.choice([name, *BY_NAME[name].terms]).lower() for name in (disease, treatment))
    cure = cure.replace("vitamin a", "vitamin A")
    sentences = [
        f"We gave {cure} to {rng.randint(20, 900)} {subjects} with {ill} for {rng.randint(2, 52)} weeks.",
        *rng.sample(_FILLERS, rng.randint(1, 4)),
    ]
    names = [disease, treatment, *_SUBJECTS[subjects]]
    return Article(
        id=pmid,
        title=f"Effect of {cure} on {ill} in {subjects}.",
        abstract=" ".join(sentences),
        journal="Journal of Made-up Trials",
        year=rng.randint(2000, 2024),
        headings=tuple(Heading(BY_NAME[name].ui, name, name in (disease, treatment)) for name in names),
        publication_types=("Journal Article",),
    )


def write_pubmed_xml(path, articles):
    return _write(path, E.PubmedArticleSet(*map(_citation, articles)))


def write_mesh_xml(path, descriptors=DESCRIPTORS):
    records = (
        E.DescriptorRecord(
            E.DescriptorUI(one.ui),
            E.DescriptorName(E.String(one.name)),
            E.AllowableQualifiersList(*(_allowable(q) for q in QUALIFIERS if q.ui in one.qualifiers)),
            E.TreeNumberList(*map(E.TreeNumber, one.tree_numbers)),
            E.ConceptList(E.Concept(E.TermList(*(E.Term(E.String(term)) for term in (one.name, *one.terms))))),
        )
        for one in descriptors
    )
    return _write(path, E.DescriptorRecordSet(*records))


def _allowable(qualifier):
    name = E.QualifierName(E.String(qualifier.name))
    return E.AllowableQualifier(E.QualifierReferredTo(E.QualifierUI(qualifier.ui), name))


def _indexed(tag, one):
    return E(tag, one.name, UI=one.ui, MajorTopicYN="Y" if one.major else "N")


def _citation(article):
    journal = E.Journal(E.JournalIssue(E.PubDate(E.Year(str(article.year or "")))), E.Title(article.journal))
    types = E.PublicationTypeList(*map(E.PublicationType, article.publication_types))
    body = E.Article(journal, E.ArticleTitle(article.title), E.Abstract(E.AbstractText(article.abstract)), types)
    headings = (
        E.MeshHeading(_indexed("DescriptorName", one), *(_indexed("QualifierName", q) for q in one.qualifiers))
        for one in article.headings
    )
    citation = E.MedlineCitation(E.PMID(article.id, Version="1"), body, E.MeshHeadingList(*headings))
    if article.supplementary is not None:
        citation.append(
            E.ChemicalList(*(E.Chemical(E.NameOfSubstance(c.name, UI=c.ui)) for c in article.supplementary))
        )
    return E.PubmedArticle(citation)


def _write(path, root):
    text = etree.tostring(root, xml_declaration=True, encoding="utf-8")
    path.write_bytes(gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)
    return path
