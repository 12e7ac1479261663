"""The paper's decoding algorithm, for one text and one node at a time. It has no beam."""

import torch

from medleaf.mesh.tree import ROOT


def decode_recursively(model, encoded, batch):
    """{node: the probability of its path}, for a batch of one text."""
    decoder, tree, config = model.network.decoder, model.featuriser.tree, model.network.config
    text = (
        decoder.to_memory(torch.stack([run.sum(dim=0) for run in encoded.states[0].split(config.pooling_window)]))
        / config.pooling_window**0.5
    )
    scale = config.decoder_width**-0.5
    opened = {}

    def decode(node, parent_state, reach):
        embedded = decoder.nodes.weight[tree.symbol[node]]
        if config.cell == "gates":
            gates = decoder.cell.gates
            context = torch.softmax(text @ (gates[0] * parent_state + gates[1] * embedded) * scale, dim=0) @ text
            state = gates[2] * context + gates[3] * parent_state + gates[4] * embedded
        else:
            state = decoder.cell.gru(embedded, parent_state)
            context = torch.softmax(text @ (state + embedded) * scale, dim=0) @ text
            state = context + decoder.cell.mix(torch.cat((state, context)))

        first = int(tree.first_child[node])
        children = slice(first, first + int(tree.child_count[node]))
        mention, cue, guide = batch.below[0, children].T / 255
        inputs = torch.stack((batch.open_prior[children], mention.sign(), mention, cue.sign(), cue))
        logits = (
            decoder.outputs.weight[decoder.symbol[children]] @ state * scale
            + decoder.feature_weights @ inputs
            + decoder.bias
        )
        for child, (probability, guide_strength) in enumerate(
            zip(logits.sigmoid().tolist(), guide.tolist(), strict=True), first
        ):
            if reach * probability >= config.open_threshold or guide_strength >= config.lexical_threshold:
                opened[child] = reach * probability
                if tree.child_count[child]:
                    decode(child, state, reach * probability)

    decode(ROOT, decoder.initial_state(encoded.pooled[0]), 1.0)
    return opened
