"""The one trainer: any module that turns a batch into a loss."""

from generator.training.batching import length_buckets, padded
from generator.training.checkpoints import load_weights, save_weights
from generator.training.loop import Task, train
from generator.training.schedule import Training

__all__ = ["Task", "Training", "length_buckets", "load_weights", "padded", "save_weights", "train"]
