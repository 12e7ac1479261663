"""The paper's decoding algorithm, for one text and one node at a time. It has no beam."""

import torch

from medleaf.mesh.tree import ROOT


def recursive_walk(model, encoded, batch):
    """{node: the probability of its path}, for a batch of one text."""
    walk, tree, config = model.network.walk, model.lexicon.tree, model.network.config
    text = walk.view(torch.stack([run.sum(dim=0) for run in encoded.states[0].split(config.run)])) / config.run**0.5
    scale = config.walk_width**-0.5
    opened = {}

    def decode(node, parent_state, reach):
        embedded = walk.nodes.weight[tree.symbol[node]]
        if config.step == "gates":
            gates = walk.step.gates
            context = torch.softmax(text @ (gates[0] * parent_state + gates[1] * embedded) * scale, dim=0) @ text
            state = gates[2] * context + gates[3] * parent_state + gates[4] * embedded
        else:
            state = walk.step.gru(embedded, parent_state)
            context = torch.softmax(text @ (state + embedded) * scale, dim=0) @ text
            state = context + walk.step.mix(torch.cat((state, context)))

        first = int(tree.first_child[node])
        children = slice(first, first + int(tree.child_count[node]))
        mention, cue, pull = batch.below[0, children].T / 255
        hints = torch.stack((batch.open_prior[children], mention.sign(), mention, cue.sign(), cue))
        logits = walk.openers.weight[walk.symbol[children]] @ state * scale + walk.weights @ hints + walk.bias
        for child, (chance, clue) in enumerate(zip(logits.sigmoid().tolist(), pull.tolist(), strict=True), first):
            if reach * chance >= config.open_threshold or clue >= config.clue_threshold:
                opened[child] = reach * chance
                if tree.child_count[child]:
                    decode(child, state, reach * chance)

    decode(ROOT, walk.begin(encoded.summary[0]), 1.0)
    return opened
