"""What a cell is: everything that affects its outputs."""

import re
from functools import cached_property

from pydantic import BaseModel

from abstain_gguf.core import Json
from abstain_gguf.engine.precision import Precision
from abstain_gguf.formats.documents import digest
from abstain_gguf.studies.options import Decoding

FORMAT = 1
# What a cell's name is hashed over, in this order. A field that is added later counts only where it is set,
# so that the cells from before it keep their names and resume.
_IDENTITY = (
    *("format", "study", "model", "precision", "chat_template", "suite", "lang", "items", "items_sha256"),
    *("decoding", "settings", "engine"),
)
_IDENTITY_IF_SET = ("system", "embedder", "thinking")
_DECODING = ("conditions", "max_tokens", "temperature", "seeds")


class Weights(BaseModel, frozen=True):
    name: str
    sha256: str


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    study: str
    model: Weights
    precision: Precision
    chat_template: str | None
    suite: str
    lang: str
    notes: list[str]  # only for the reader
    items: int
    items_sha256: str
    decoding: Decoding
    settings: Json  # the study's own
    engine: Json
    system: str | None = None
    embedder: Weights | None = None
    thinking: int | None = None  # the most tokens

    @cached_property
    def name(self) -> str:
        """Readable, and different for any two cells that must not mix."""
        values = self.model_dump()
        values["decoding"] = {key: values["decoding"][key] for key in _DECODING}
        keys = (*_IDENTITY, *(key for key in _IDENTITY_IF_SET if values[key] is not None))
        words = (self.model.name, self.study, self.suite, self.lang)
        readable = (re.sub(r"[^A-Za-z0-9.-]+", "-", word).strip(".-")[:32] for word in words)
        return "_".join([*readable, digest({key: values[key] for key in keys})[:10]])

    def document(self) -> Json:
        unset = {key for key in _IDENTITY_IF_SET if getattr(self, key) is None}
        return {**self.model_dump(exclude=unset), "name": self.name}

    def columns(self) -> Json:
        """What the cell adds to each of its rows."""
        word = {"abstain_word": self.settings["abstain_word"]} if "abstain_word" in self.settings else {}
        prompt = digest(self.settings["prompt"])[:10] if self.settings.get("own_prompt") else "default"
        settings = {
            **self.decoding.model_dump(exclude={"conditions"}),
            "prompt": self.settings.get("prompt_name", prompt),
            "chat_template": self.chat_template and digest(self.chat_template)[:10],
            **({} if self.system is None else {"system": digest(self.system)[:10]}),
            **({"embedder": self.embedder.name} if self.embedder else {}),
            **({"thinking": self.thinking} if self.thinking else {}),
            **({"whole_text": True} if "whole_text" in self.settings else {}),
            **word,
        }
        own = self.model_dump(include={"study", "suite", "notes"}) | {"precision": self.precision.value}
        names = {"model": self.model.name, "model_sha256": self.model.sha256, "cell": self.name}
        return own | names | {"planned": self.items, "settings": settings, **word}
