"""DAWnet written directly: one row a response, one time step after another, on the fast model's own weights."""

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from generator.vocabulary import PAD, START


def padded(rows, width=1):
    return pad_sequence([torch.tensor(row, dtype=torch.int64) for row in [*rows, [PAD] * width]], True)[:-1]


def step(gru, inputs, states):
    after = []
    for layer, state in zip(gru.layers, states, strict=True):
        inputs = torch.gru_cell(
            inputs, state, layer.weight_ih_l0, layer.weight_hh_l0, layer.bias_ih_l0, layer.bias_hh_l0
        )
        after.append(inputs)
    return after


def attend(attention, state, keys, memory, mask):
    query = attention.query(state)
    if attention.energy is None:
        scores = (keys @ query[:, :, None])[..., 0] / keys.shape[2] ** 0.5
    else:
        scores = attention.energy(torch.tanh(keys + query[:, None]))[..., 0]
    weights = scores.float().masked_fill(~mask, -torch.inf).softmax(1)
    return torch.cat([state, (weights[:, None] @ memory)[:, 0]], 1)


def embed(model, words):
    return functional.embedding(words, model.output.weight) * model.settings.embedding**0.5


def global_channel(model, contexts):
    states, outputs = [torch.zeros(len(contexts), model.settings.width)] * model.settings.layers, []
    for words, vectors in zip(contexts.T, embed(model, contexts).unbind(1), strict=True):
        moved = step(model.encoder, vectors, states)
        states = [torch.where(words[:, None] != PAD, new, old) for new, old in zip(moved, states, strict=True)]
        outputs.append(states[-1])
    return torch.stack(outputs, 1), states


def wide_channel(model, first, memory, mask, keywords, targets):
    """The loss on the true keywords, and the channel's own predictions."""
    wide, table = model.wide, embed(model, model.wide.words)
    keys, number_of = wide.attention.key(memory), {word: n for n, word in enumerate(wide.words.tolist())}

    def advance(words, states):
        states = step(wide.gru, embed(model, words), states)
        features = wide.readout(attend(wide.attention, states[-1], keys, memory, mask))
        return (features @ table.T).float() / table.shape[1] ** 0.5 + wide.bias, states

    loss, states, previous = 0, first, torch.full((len(memory),), PAD)
    for words in targets.T:
        logits, states = advance(previous, states)
        numbers = torch.tensor([number_of[word] for word in words.tolist()])
        loss, previous = loss + functional.cross_entropy(logits, numbers, ignore_index=0, reduction="sum"), words
    with torch.no_grad():
        states, said = first, torch.cat([keywords, torch.full((len(memory), 1), PAD)], 1)
        for _ in targets.T:
            logits, states = advance(said[:, -1], states)
            barred = torch.tensor([[number_of.get(word, 0) for word in row] for row in said.tolist()])
            said = torch.cat(
                [said, wide.words[(logits + wide.bonus).scatter(1, barred, -torch.inf).argmax(1), None]], 1
            )
    return loss, said[:, keywords.shape[1] + 1 :]


def direct_losses(model, windows, true_keywords=False):
    """Each part of the loss, a response token. The decoder is given the true keywords only if asked."""
    settings = model.settings
    exchanges = [(window.turns[: exchange.seen], exchange) for window in windows for exchange in window.exchanges]
    contexts = padded([[word for turn in turns for word in turn.tokens] for turns, _ in exchanges])
    responses = padded([exchange.response for _, exchange in exchanges])
    keywords = padded([exchange.keywords for _, exchange in exchanges], settings.context_keywords)
    present, losses = keywords != PAD, {"response": 0}
    encoded, states = global_channel(model, contexts)

    offered, weights, kinds = keywords[:, :0], torch.zeros(len(keywords), 0), []
    if model.deep:
        vectors = embed(model, keywords) * present[..., None]
        chances = model.deep.layers(torch.cat([states[-1], vectors.flatten(1)], 1)).float().sigmoid()
        selected = padded([exchange.selected for _, exchange in exchanges], settings.context_keywords)
        losses["deep"] = -settings.deep_weight * torch.where(selected == 1, chances, 1 - chances)[present].log().sum()
        offered, weights, kinds = keywords, chances * present, [0] * keywords.shape[1]
    if model.wide:
        targets = padded([exchange.new_keywords for _, exchange in exchanges], settings.predicted_keywords)
        memory = torch.cat([encoded, model.projection(embed(model, keywords))], 1)
        loss, predicted = wide_channel(
            model, states, memory, torch.cat([contexts != PAD, present], 1), keywords, targets
        )
        losses["wide"] = settings.wide_weight * loss
        predicted = torch.where(targets != PAD, targets, predicted) if true_keywords else predicted
        offered, weights = torch.cat([offered, predicted], 1), torch.cat([weights, predicted != PAD], 1)
        kinds += [1] * predicted.shape[1]

    vectors = embed(model, offered)
    memory = torch.cat([encoded, model.projection(vectors) * weights[..., None]], 1) if kinds else encoded
    keys, mask = model.attention.key(memory), torch.cat([contexts != PAD, offered != PAD], 1)
    inputs = embed(model, functional.pad(responses[:, :-1], (1, 0), value=START))
    features, choices = [], []
    for previous in inputs.unbind(1):
        states = step(model.decoder, previous, states)
        attended = attend(model.attention, states[-1], keys, memory, mask)
        features.append(model.readout(attended))
        if model.pointer:
            query, gates = model.pointer(attended).split([settings.embedding, 2], 1)
            scores = (vectors @ query[..., None])[..., 0].float() / settings.embedding**0.5 + gates[:, kinds]
            scores = (scores + weights.clamp(min=1e-9).log() - 3).masked_fill(offered == PAD, -torch.inf)
            choices.append(functional.pad(scores, (1, 0)).softmax(1))
    real = responses != PAD
    probabilities = model.output(torch.stack(features, 1)[real], responses[real]).exp()
    if model.pointer:
        chosen, matches = torch.stack(choices, 1)[real], (offered[:, None] == responses[..., None])[real]
        probabilities = chosen[:, 0] * probabilities + (chosen[:, 1:] * matches).sum(1)
    losses["response"] = -probabilities.log().sum()
    return {name: loss / real.sum() for name, loss in losses.items()}
