"""Moves a tagger to a later edition of MeSH, without training."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.errors import InputError
from medleaf.mesh.changes import Change, list_changes
from medleaf.mesh.editions import continued
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import KINDS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.tagger import upgrades
from medleaf.tagger.features.annotation import Annotator
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.mentions import TermIndex
from medleaf.tagger.features.statistics import Statistics
from medleaf.tagger.model import Model
from medleaf.training.tagger import terms
from medleaf.training.tagger.initialisation import WarmStart, new_network

# NLM removes tens of headings in a year, and up to some thousands of concepts. A file that lacks more is an extract.
_FEW, _MOST_REMOVED, _MOST_CONCEPTS_REMOVED = 10, 0.01, 0.05
# `Model.save` writes these only where there is something to write.
_MODEL_FILES = {"concepts.tsv.xz", "former.jsonl", *upgrades.REPLACED_FILES}


def upgrade_mesh(parent: Checkpoint, edition: Edition, registry: Registry) -> tuple[Checkpoint, list[Change]]:
    """Publish the parent's tagger under this edition, as a new version."""
    base = Model.load(parent)
    old = base.featuriser.mesh
    if (year := min(edition.mesh.year, edition.oldest_year or old.year)) < old.year:
        raise InputError(
            f"MeSH {year} is older than the MeSH {old.year} of {parent.version}: give no file of that year. "
            "To go back, promote an earlier version from `medleaf models list`"
        )
    edition = continued(old, edition)
    changes = list(list_changes(old, edition.mesh))
    _check_whole(old, edition.mesh, changes)
    model = upgraded_model(base, edition, parent.manifest.seed)

    def write(folder: Path) -> None:
        model.save(folder)
        for name in parent.manifest.files.keys() - _MODEL_FILES - {path.name for path in folder.iterdir()}:
            shutil.copyfile(parent.folder / name, folder / name)

    manifest = parent.manifest
    data = {name: value for name, value in manifest.data.items() if name != "mesh_sha256"}
    data |= {"mesh_year": edition.mesh.year, "upgraded_from": parent.version}
    return registry.publish(
        "tagger", write, seed=manifest.seed, settings=manifest.settings, data=data, scores={}
    ), changes


def upgraded_model(base: Model, edition: Edition, seed: int = 0) -> Model:
    """`edition` was `continued` from the model's own."""
    mesh, old, tree = edition.mesh, base.featuriser.annotator, Tree(edition.mesh)
    descriptors = concepts = TermIndex.empty()
    if old.term_count:
        descriptors = terms.descriptor_terms(mesh, old.vocabulary)
        if not old.vocabulary.ordinary.any():
            descriptors = _without_new_terms(descriptors, mesh, old)
        concepts = terms.edition_concept_terms(edition, old.vocabulary, old)
    annotator = replace(old, descriptor_terms=descriptors, concept_terms=concepts, mesh=mesh)
    nothing = Statistics.empty(mesh, len(tree), annotator.term_count)
    featuriser = Featuriser(mesh, tree, annotator, terms.build_links(mesh), nothing)

    warm_start = WarmStart(base, featuriser)
    torch.manual_seed(seed)
    network = new_network(base.network.config, featuriser, warm_start.word_vectors())
    warm_start.copy_weights(network)
    statistics = warm_start.add_counts(nothing)
    # A new heading has no cue phrases to help it, so it starts as if one mention of it had been right.
    statistics.mention_counts[[index for ui, index in mesh.index.items() if ui not in old.mesh.index]] += 1
    return Model(replace(featuriser, statistics=statistics), network.eval(), base.calibration)


def _without_new_terms(index: TermIndex, mesh: Thesaurus, old: Annotator) -> TermIndex:
    """Only the terms that the model knows, and those of new and renamed headings.

    A model of format 1 or 2 cannot tell an acronym from a word, and only its counts keep it from trusting such a term.
    """
    names = {one.ui: one.name for one in old.mesh.descriptors}
    changed = np.array([names.get(one.ui) != one.name for one in mesh.descriptors])
    known = old.descriptor_terms
    kept = changed[index.labels] | np.isin(index.stems + index.forms, known.stems + known.forms)
    return TermIndex(index.stems[kept], index.forms[kept], index.labels[kept])


def _check_whole(old: Thesaurus, new: Thesaurus, changes: Sequence[Change]) -> None:
    removed = Counter(change.kind for change in changes if change.action == "removed")
    for kind in KINDS:
        count = len(old.records(kind))
        share = _MOST_CONCEPTS_REMOVED if kind == "supplementary concept" else _MOST_REMOVED
        if removed[kind] > max(_FEW, count * share) or removed[kind] == count > 0:
            raise InputError(
                f"the files lack {removed[kind]:,} of the {count:,} {kind}s of MeSH {old.year}, "
                "so they are only part of an edition: download NLM's whole files with `medleaf download mesh`"
            )
    if (treeless := sum(not one.tree_numbers for one in new.descriptors)) > _FEW:
        raise InputError(f"{treeless:,} headings have no tree number, so the descriptor file is not NLM's whole file")
