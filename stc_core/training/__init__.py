"""The one trainer: any module that turns a batch into a loss."""

from stc_core.settings import Training
from stc_core.training.checkpoints import load_weights, save_weights
from stc_core.training.loop import Task, train, train_to_the_end

__all__ = ["Task", "Training", "load_weights", "save_weights", "train", "train_to_the_end"]
