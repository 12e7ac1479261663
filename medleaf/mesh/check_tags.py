"""NLM's check tags: the species, sex, age and period that are indexed whenever an article mentions them."""

AGE_GROUPS = {
    "Infant, Newborn": (0, 1 / 12),
    "Infant": (1 / 12, 2),
    "Child, Preschool": (2, 6),
    "Child": (6, 13),
    "Adolescent": (13, 19),
    "Young Adult": (19, 25),
    "Adult": (19, 45),
    "Middle Aged": (45, 65),
    "Aged": (65, 200),
    "Aged, 80 and over": (80, 200),
}
"""In years: the first age that belongs to each group, and the first that does not."""

_SPECIES = "Humans", "Animals", "Cats", "Cattle", "Chick Embryo", "Cricetinae", "Dogs", "Guinea Pigs", "Mice", "Rabbits"
_PERIODS = "Ancient", "Medieval", *(f"{century}th Century" for century in range(15, 21)), "21st Century"
CHECK_TAGS = frozenset(
    {*_SPECIES, "Rats", "Male", "Female", "Pregnancy", *AGE_GROUPS, *(f"History, {period}" for period in _PERIODS)}
)
