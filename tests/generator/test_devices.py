"""Choosing a device, with a mock in place of a GPU."""

import subprocess
import sys

import pytest
import torch

from stc_core import devices
from stc_core.devices import choose_device, join_processes
from stc_core.errors import StcError


@pytest.fixture
def card(monkeypatch):
    monkeypatch.delenv("STC_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))


@pytest.mark.parametrize("name", ["gpu", "cuda:x", "cuda:99"])
def test_a_wrong_device_is_named(name):
    with pytest.raises(StcError, match=f"--device {name}"):
        choose_device(name)


def test_a_working_card_is_used_unless_the_environment_says_otherwise(card, monkeypatch):
    assert choose_device() == torch.device("cuda:0")
    monkeypatch.setenv("STC_DEVICE", "cpu")
    assert (choose_device().type, choose_device("cuda").type) == ("cpu", "cuda")


def test_a_card_without_kernels_is_passed_over(card, monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice")

    monkeypatch.setattr(torch, "ones", fail)
    assert choose_device().type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(StcError, match=r"--device cuda: .*available\); install"):
        choose_device("cuda")


@pytest.mark.parametrize(("nccl", "backend"), [(True, "cpu:gloo,cuda:nccl"), (False, "gloo")])
def test_nccl_is_asked_for_only_where_it_exists(card, monkeypatch, nccl, backend):
    def refuse(name, timeout):
        raise ConnectionError(name)

    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(devices.distributed, "is_nccl_available", lambda: nccl)
    monkeypatch.setattr(devices.distributed, "init_process_group", refuse)
    with pytest.raises(ConnectionError, match=f"^{backend}$"):
        join_processes()


FORK = """
import os, signal, torch, stc_core.devices
torch.set_num_threads(2)
work = lambda: float(torch.ones(1_000_000).exp().max())
expected = work()
if not os.fork():
    signal.alarm(20)
    os._exit(work() != expected)
assert os.wait()[1] == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_child_can_use_torch_after_its_parent_has():
    subprocess.run([sys.executable, "-c", FORK], check=True)
