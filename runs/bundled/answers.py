"""Fit the answer matcher to the model-written FAQs, and the classifier that tells an FAQ from a conversation."""

import argparse

import numpy as np
from data import Data
from safetensors.numpy import save_file
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from rankers.hybrid.answers import answer_features, chances
from rankers.hybrid.bundle import encoder_of, path_of
from rankers.hybrid.kinds import pair_vectors
from rankers.hybrid.query import Neighbours, Query
from rankers.hybrid.settings import QUESTIONS, SENTENCE_ENCODERS
from rankers.neural.sentence_encoder import SentenceEncoder
from stc_core.devices import choose_device

CONVERSATIONS = {"zh": ("weibo-20k", "chats-20k"), "en": ("dailydialog-20k", "threads")}
UNANSWERED = 0.12  # of an FAQ's entries are taken out, so that their questions have no answer


def trials(faqs, strangers, rng):
    """Stored pairs, a question and its answer. An FAQ stands alone with one question an answer, or with others."""
    for at, faq in enumerate(faqs):
        for stored, others in ((1, []), (3, [faqs[at - 1], faqs[at - 2]])):
            entries = [entry for each in (faq, *others) for entry in each if rng.random() > UNANSWERED]
            pairs = [(question, answer) for answer, *questions in entries for question in questions[:stored]]
            asked = [(question, answer) for answer, *questions in faq for question in questions[stored:]]
            asked += [(strangers[place], None) for place in rng.choice(len(strangers), len(asked) // 16)]
            yield pairs, asked


def measured(encoder, pairs, asked, embed):
    """For each question: its candidates' features, their nearest questions, and which is right."""
    posts, answers = zip(*pairs, strict=True)
    vectors = encoder.read(posts).meaning
    for question, right in asked:
        query = Query(encoder, [question])
        rows = np.argsort(-vectors @ query.meaning)[:QUESTIONS]
        near = Neighbours(query, [posts[r] for r in rows], [answers[r] for r in rows], np.arange(len(rows)))
        offered = list(dict.fromkeys(near.comments))
        yield answer_features(near, offered, embed), near.sources(offered), np.equal(offered, right or "")


def fit(examples, groups):
    """A conditional logit model; the last weight is the bias."""
    values = np.vstack([np.hstack([features[group] for group in groups]) for features, *_ in examples])
    values = np.column_stack([values, np.ones(len(values))])
    right = np.concatenate([right for *_, right in examples])
    owners = np.repeat(np.arange(len(examples)), [len(right) for *_, right in examples])

    def loss(weights):
        odds = np.exp(values @ weights)
        totals, penalty = 1 + np.bincount(owners, odds), 0.5 * np.append(weights[:-1], 0)
        gradient = (odds / totals[owners] - right) @ values + 2 * penalty
        return np.log(totals).sum() - (values[right] @ weights).sum() + penalty @ weights, gradient

    bounds = [(0, None)] * (values.shape[1] - 1) + [(None, None)]  # more likeness never counts against an answer
    return minimize(loss, np.zeros(values.shape[1]), jac=True, bounds=bounds).x.astype(np.float32)


def report(name, examples, groups, weights):
    sure, correct, answerable = [], [], []
    for features, sources, right in examples:
        own = chances(np.hstack([features[group] for group in groups]) @ weights[:-1] + weights[-1], sources)
        sure.append(own.max()), correct.append(right[own.argmax()]), answerable.append(right.any())
    accuracy, auc = np.sum(correct) / np.sum(answerable), roc_auc_score(answerable, sure)
    print(f"{name}: right {accuracy:.3f}, AUC {auc:.3f}, confidence {np.mean(sure):.3f} for {np.mean(correct):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("language", choices=CONVERSATIONS)
    given = parser.parse_args()
    data, language, rng = given.data, given.language, np.random.default_rng(0)
    encoder, large = encoder_of(language), SentenceEncoder(SENTENCE_ENCODERS[language], choose_device())
    talk = [pairs[at] for pairs in map(data.corpus, CONVERSATIONS[language]) for at in rng.choice(len(pairs), 2000)]
    faqs = {split: data.faqs(language, split) for split in ("train", "validation")}
    texts = [text for faq in faqs["validation"] for entry in faq for text in entry]
    strangers = [post for post, _ in talk[::8]]
    large.remembered(encoder.read(texts + strangers).texts)

    # The encoder has learned the training FAQs, so only the others show how far to trust it.
    found = trials(faqs["validation"], strangers, rng)
    examples = [example for trial in found for example in measured(encoder, *trial, large.remembered)]
    arrays, groups, half = {}, list(examples[0][0]), len(examples) // 2
    for name, own in (("hybrid", groups[:-1]), ("hybrid-large", groups)):
        report(name, examples[half:], own, fit(examples[:half], own))
        arrays[name] = fit(examples, own)

    entries = [(entry[at], entry[0]) for own in faqs.values() for faq in own for entry in faq for at in (1, 1, 2, 3)]
    kinds = LogisticRegression(class_weight="balanced", max_iter=300)
    kinds.fit(pair_vectors(encoder, *zip(*entries, *talk, strict=True)), np.arange(len(entries + talk)) < len(entries))
    arrays["kind"] = np.append(kinds.coef_[0], kinds.intercept_).astype(np.float32)
    save_file(arrays, path_of("answers", language))


if __name__ == "__main__":
    main()
