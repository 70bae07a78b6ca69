from dataclasses import replace

import pytest
import torch

from generator.dialogue.keywords import Keywords
from generator.dialogue.model import DialogueModel
from generator.dialogue.settings import DialogueSettings
from generator.dialogue.training import new_network
from generator.dialogue.windows import Dialogues, Preprocessor
from indexer.text import Pipeline

CHATS = [
    ["Is the soup hot?", "The soup is hot and spicy.", "I like spicy food.", "Order the curry and some rice!"],
    ["Hi!", "Oh.", "Did the train leave the station?", "The train is late again."],
    ["My old bicycle has a flat tyre and a broken bell.", "Take the bicycle to the shop."],
    ["Do you play tennis?", "I play chess.", "Chess is slow.", "Tennis is tiring.", "Then play golf.", "No."],
]
TINY = DialogueSettings(
    embedding=8, width=12, layers=2, dropout=0.0, context_keywords=4, predicted_keywords=3,
    keyword_vocabulary=25, wide_attention=5, selector=32, latent=3, reply_length=8, copy=True, rarity=0.5,
)  # fmt: skip


@pytest.fixture
def chats():
    return CHATS


@pytest.fixture
def untrained():
    """A model with weights large enough that everything it reads moves its output."""

    def make(kind="dawnet", **changes):
        settings, pipeline = replace(TINY, **changes), Pipeline.default("en")
        dialogues, vocabulary = Dialogues.read(CHATS, pipeline, settings.vocabulary)
        preprocessor = Preprocessor(pipeline, vocabulary, Keywords(dialogues.idf(len(vocabulary)), 25), settings)
        torch.manual_seed(0)
        network = new_network(kind, preprocessor).eval()
        for weight in network.parameters():
            torch.nn.init.normal_(weight, std=0.4)
        return DialogueModel(network, preprocessor, torch.device("cpu"))

    return make
