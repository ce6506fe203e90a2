"""Tasks that come and go give what they give alone."""

from contextlib import closing

import pytest

from abstain_gguf.core import Message, TooLongError
from abstain_gguf.engine.flow import Flow
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.tasks import Chat, Generate, Weigh
from tests.random_models import write_model


def finish(flow):
    while flow.scheduler.busy:
        flow.scheduler.step()


@pytest.mark.parametrize("architecture", ["qwen3", "gemma3", "mamba", "lfm2"])
def test_a_crowded_flow_with_leavers_and_faults_changes_no_answer(tmp_path, architecture):
    shots = [(Message("system", f"Examples {n}. " * 16),) for n in range(3)]
    chats = [Chat(f"Request {n} " * 12, history=shots[n % 3], public=True) for n in range(12)]
    tasks = [Weigh(chat, ("a", "b")) for chat in chats]
    with (
        LocalEngine(write_model(tmp_path / "model.gguf", architecture), threads=1) as engine,
        closing(Flow(engine, 512)) as flow,
    ):
        tickets = []
        for task in tasks:
            asked, left, broken = flow.add(
                [task, Generate(task.chat, 40), Generate(task.chat, 4, "root ::= [")]
            )
            flow.scheduler.step()
            flow.end([left])
            tickets.append((asked, left, broken))
        finish(flow)
        with pytest.raises(TooLongError):
            flow.add([Generate(Chat("word " * 120), 1)])
        for (asked, left, broken), task in zip(tickets, tasks, strict=True):
            assert asked.result == pytest.approx(engine.run([task])[0], abs=0.02)
            assert (left.result, "grammar" in str(broken.error)) == (None, True)
