"""Ollama's chat, and what it says about a model."""

import time
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from abstain_gguf.core import Json
from abstain_gguf.engine.llama.model import Model
from abstain_gguf.formats.validation import validated
from abstain_gguf.models.resolve import ModelFile
from abstain_gguf.serving.orders import (
    Body,
    Done,
    Messages,
    Order,
    Style,
    ToolList,
    conversation_of,
    supported,
)

VERSION = "0.12.0"  # of the API that is spoken; Open WebUI reads it as dotted integers
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("think", "logprobs"), (False,)),
    **dict.fromkeys(("truncate", "shift"), (True,)),
    "top_logprobs": (0,),
}
# These are about loading a model, or tune a sampler that is off.
_IGNORED_OPTIONS = (
    "numa", "num_batch", "num_gpu", "main_gpu", "low_vram", "f16_kv", "logits_all", "vocab_only", "use_mmap",
    "use_mlock", "embedding_only", "num_thread", "num_keep", "mirostat_tau", "mirostat_eta",
)  # fmt: skip
_UNSUPPORTED_OPTIONS = {"mirostat": (0,), "tfs_z": (1,), "typical_p": (1,), "penalize_newline": (True,)}


class _Options(Style):
    num_predict: int = -1
    num_ctx: Annotated[int, Field(ge=0)] = 0


class _Request(Body):
    model: str = ""
    messages: Messages = []
    tools: ToolList = []
    stream: bool = True
    format: Json | Literal["json", ""] = ""
    options: Json = {}


class Ollama:
    """One exchange. With no messages it only loads the model, and has no `order`."""

    name, stream_type = "ollama", "application/x-ndjson"

    def __init__(self, body: Json, model: str) -> None:
        asked = validated(_Request, supported(body, ("keep_alive",), _UNSUPPORTED), "The request")
        given = supported(asked.options, _IGNORED_OPTIONS, _UNSUPPORTED_OPTIONS)
        options = validated(_Options, given, 'The request, in "options"')
        self._model, self._start, self.order = model, time.perf_counter_ns(), None
        if asked.messages:
            self.order = Order(
                conversation_of(asked.messages),
                options,
                asked.stream,
                asked.tools,
                max_tokens=options.num_predict if options.num_predict > 0 else None,
                context=options.num_ctx,
                schema=asked.format if isinstance(asked.format, dict) else {} if asked.format else None,
            )

    def whole(self, text: str, done: Done | None) -> Json:
        if done is None:
            return self._line("", done=True, done_reason="load")
        took = time.perf_counter_ns() - self._start
        line = self._line(
            text,
            done=True,
            done_reason="length" if done.cut else "stop",
            total_duration=took,
            prompt_eval_count=done.prompt_tokens,
            eval_count=done.completion_tokens,
            eval_duration=took,  # batches are shared, so reading and writing cannot be told apart
            abstain=done.decision,
        )
        calls = [
            {"index": at, "name": it.name, "arguments": it.arguments} for at, it in enumerate(done.calls)
        ]
        line["message"] |= {"tool_calls": [{"function": it} for it in calls]} if calls else {}
        return line

    def part(self, text: str) -> list[Json]:
        return [self._line(text, done=False)]

    def last(self, done: Done) -> list[Json | str]:
        """Calls have a line of their own, as they do from Ollama."""
        end = self.whole("", done)
        calls = [self._line("", done=False) | {"message": end["message"]}] * bool(done.calls)
        return [*calls, end | {"message": {"role": "assistant", "content": ""}}]

    @staticmethod
    def framed(data: str) -> str:
        return f"{data}\n"

    @staticmethod
    def error(message: str, status: int, code: str | None = None) -> Json:
        return {"error": message}

    def _line(self, text: str, **more: Any) -> Json:
        message = {"role": "assistant", "content": text}
        return {"model": self._model, "created_at": _moment(time.time()), "message": message, **more}


def model_tag(file: ModelFile, model: Model, context: int) -> Json:
    """Its entry in `/api/tags` and `/api/ps`."""
    family, about = model.architecture, file.path.stat()
    details = {"format": "gguf", "family": family, "families": [family], "parent_model": ""}
    details |= {"parameter_size": model.meta("general.size_label"), "quantization_level": ""}
    names = {"name": file.name, "model": file.name, "digest": file.sha256, "size": about.st_size}
    return names | {"modified_at": _moment(about.st_mtime), "details": details, "context_length": context}


def model_sheet(tag: Json) -> Json:
    """The reply to `/api/show`."""
    family = tag["details"]["family"]
    facts = {"general.architecture": family, f"{family}.context_length": tag["context_length"]}
    blank = dict.fromkeys(("modelfile", "parameters", "template"), "")
    shared = {key: tag[key] for key in ("details", "modified_at")}
    return blank | shared | {"model_info": facts, "capabilities": ["completion", "tools"]}


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
