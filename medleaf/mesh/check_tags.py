"""NLM's check tags: the species, sex, age and period that are indexed whenever an article mentions them.

They go by UI, which a later edition keeps when it renames a heading.
"""

HUMANS = "D006801"
_AGES = {
    "D007231": ("Infant, Newborn", 0, 1 / 12),
    "D007223": ("Infant", 1 / 12, 2),
    "D002675": ("Child, Preschool", 2, 6),
    "D002648": ("Child", 6, 13),
    "D000293": ("Adolescent", 13, 19),
    "D055815": ("Young Adult", 19, 25),
    "D000328": ("Adult", 19, 45),
    "D008875": ("Middle Aged", 45, 65),
    "D000368": ("Aged", 65, 200),
    "D000369": ("Aged, 80 and over", 80, 200),
}
AGE_GROUPS = {ui: (first, end) for ui, (_, first, end) in _AGES.items()}
"""In years: the first age that belongs to each group, and the first that does not."""

CHECK_TAGS = {
    HUMANS: "Humans",
    "D000818": "Animals",
    "D002415": "Cats",
    "D002417": "Cattle",
    "D002642": "Chick Embryo",
    "D006224": "Cricetinae",
    "D004285": "Dogs",
    "D006168": "Guinea Pigs",
    "D051379": "Mice",
    "D011817": "Rabbits",
    "D051381": "Rats",
    "D008297": "Male",
    "D005260": "Female",
    "D011247": "Pregnancy",
    **{ui: name for ui, (name, _, _) in _AGES.items()},
    "D049690": "History, Ancient",
    "D049691": "History, Medieval",
    **{f"D0{49668 + n}": f"History, {15 + n}th Century" for n in range(6)},
    "D049674": "History, 21st Century",
}
"""With their names in MeSH 2024."""
