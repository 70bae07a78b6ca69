import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from generator.batching import length_buckets
from stc_core.errors import StcError
from stc_core.training import Task, Training, loop, train
from stc_core.training.optimisers import orthogonalised

CPU = torch.device("cpu")
X = torch.randn(64, 16, generator=torch.Generator().manual_seed(0))
SETTINGS = Training(epochs=6, learning_rate=0.02, matrix_rate=0.02, warmup=2, bfloat16=False)


class Regression(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(16, 16), nn.Dropout(dropout), nn.Linear(16, 1))

    def forward(self, x):
        return {"loss": (self.layers(x)[:, 0] - x[:, 0]).square().mean()}


def toy(on_batch=lambda number, batch: batch, dropout=0.1):
    torch.manual_seed(0)
    model, numbers = Regression(dropout), iter(range(10**9))
    return Task(
        model,
        lambda random: length_buckets(np.zeros(len(X)), 8, random),
        lambda rows, random, done: on_batch(next(numbers), X[rows]),
        lambda: model(X),
    )


def run(task, folder, settings=SETTINGS, deadline=None):
    folder.mkdir(exist_ok=True)
    return train(task, settings, folder, folder / "checkpoints", CPU, deadline)


def weights(folder):
    return load_file(folder / "weights.safetensors")


@pytest.fixture(autouse=True)
def no_plot(monkeypatch):
    monkeypatch.setattr(loop, "write_plot", lambda history, folder: None)


def test_it_learns_and_logs(tmp_path):
    facts = run(toy(), tmp_path)
    rows = [json.loads(line) for line in (tmp_path / "loss.jsonl").read_text().splitlines()]
    assert (facts["steps"], facts["stopped_by"]) == (48, "epochs")
    assert facts["validation"]["loss"] == min(row["loss"] for row in rows) < 0.1 * rows[0]["train_loss"]


class KilledError(Exception):
    pass


@pytest.mark.parametrize("how", ["interrupt", "kill"])
def test_a_resumed_training_ends_as_an_unbroken_one(tmp_path, how):
    def stop(number, batch):
        if number == 19 and how == "kill":
            raise KilledError
        if number == 19:
            signal.raise_signal(signal.SIGINT)
        return batch

    run(toy(), tmp_path / "whole")
    with pytest.raises((KeyboardInterrupt, KilledError)):
        run(toy(stop), tmp_path / "broken")
    seen = []
    run(toy(lambda number, batch: seen.append(number) or batch), tmp_path / "broken")
    assert len(seen) == 48 - (20 if how == "interrupt" else 16)
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_another_trainings_checkpoint_is_not_resumed(tmp_path):
    run(replace(toy(), identity="other data"), tmp_path)
    seen = []
    run(toy(lambda number, batch: seen.append(number) or batch), tmp_path)
    assert len(seen) == 48


def test_a_non_finite_loss_stops_and_keeps_the_best(tmp_path):
    with pytest.raises(StcError, match=r"not finite at step 11.*best\.safetensors"):
        run(toy(lambda number, batch: batch * torch.nan if number == 10 else batch), tmp_path)
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "checkpoints/best.safetensors").values())


def test_early_stopping_returns_the_best_weights(tmp_path):
    task, losses, seen = toy(), iter([3.0, 1.0, 2.0, 2.0, 0.0]), []

    def validate():
        seen.append({name: tensor.clone() for name, tensor in task.model.state_dict().items()})
        return {"loss": next(losses)}

    facts = run(replace(task, validate=validate), tmp_path, replace(SETTINGS, patience=2))
    assert (facts["stopped_by"], facts["steps"]) == ("early stopping", 32)
    torch.testing.assert_close(weights(tmp_path), seen[1], rtol=0, atol=0)


def test_the_deadline_is_kept_and_the_schedule_fits_it(tmp_path, monkeypatch):
    now, shares = [0.0], []
    monkeypatch.setattr(loop, "monotonic", lambda: now[0])

    def batch(rows, random, done):
        now[0] += 1
        shares.append(done)
        return X[rows]

    facts = run(replace(toy(), batch=batch), tmp_path, replace(SETTINGS, epochs=1000), deadline=30.0)
    assert facts["stopped_by"] == "time" and 27 <= now[0] <= 30 and shares[-1] > 0.95


def test_a_deadline_already_past_still_leaves_a_model(tmp_path):
    assert run(toy(), tmp_path, deadline=monotonic() - 1)["steps"] == 1 and weights(tmp_path)


def test_buckets_hold_every_row_once_among_like_lengths():
    lengths = np.random.default_rng(0).integers(1, 30, 500)
    batches = length_buckets(lengths, 50, np.random.default_rng(1))
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert all(len(rows) == 50 and np.ptp(lengths[rows]) <= 5 for rows in batches)


@pytest.mark.parametrize("shape", [(64, 16), (16, 64)])
def test_orthogonalising_flattens_the_singular_values(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(torch.randn(shape)))
    assert values.min() > 0.6 and values.max() < 1.25


def test_two_processes_equal_one_with_both_their_batches(tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([*command, "--nproc-per-node", "2", __file__, tmp_path / "two"], check=True, env=environment)
    single = toy(dropout=0)
    doubled = replace(single, plan=lambda random: np.reshape(single.plan(random), (-1, 16)))
    run(doubled, tmp_path / "one", replace(SETTINGS, matrix_rate=0))
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), rtol=1e-3, atol=1e-4)
    assert (tmp_path / "two/loss.svg").exists()


if __name__ == "__main__":
    run(toy(dropout=0), Path(sys.argv[1]), replace(SETTINGS, matrix_rate=0))
