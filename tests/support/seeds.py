"""Ten invented trials of triptans for migraine, as the seeds of a search."""

from medleaf.article import Article

_DRUGS = ["sumatriptan", "rizatriptan", "zolmitriptan", "sumatriptan", "naratriptan"]
_SETTINGS = [("women", "at home"), ("men and women", "in a clinic")]
SEEDS = [
    Article(
        id=f"s{number}",
        title=f"Oral {drug} for acute migraine {place}",
        abstract=f"Migraine attacks are disabling, and a triptan is often the first choice. We gave {drug} or placebo "
        f"to {100 + number} {people} with migraine, who took it {place} at the start of an attack. After two hours, "
        f"{drug} had relieved the migraine more often than placebo had. This serotonin receptor agonist was well "
        "tolerated, and can be recommended for migraine with or without aura.",
    )
    for number, (drug, (people, place)) in enumerate((d, s) for s in _SETTINGS for d in _DRUGS)
]
PASTED = "\n\n".join(f"{seed.title}\n{seed.abstract}" for seed in SEEDS)
