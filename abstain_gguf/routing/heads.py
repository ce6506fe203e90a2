"""A head as a policy stores it, with its arrays in Base64."""

import base64
from typing import Self

import numpy as np
from pydantic import BaseModel, FiniteFloat, model_validator

from abstain_gguf.matching.head import NO_TOOL, Head, HeadKind, Landmarks, Matrix


class StoredHead(BaseModel, frozen=True, extra="forbid"):
    kind: HeadKind
    centre: FiniteFloat
    tools: tuple[str, ...]
    spans: tuple[FiniteFloat, ...]
    texts: tuple[str, ...]
    labels: tuple[int, ...]
    vectors: str  # a row of float16 for each text
    weights: str  # a row of float32 for each text

    @classmethod
    def of(cls, head: Head) -> Self:
        kept = head.landmarks
        return cls(
            kind=head.kind,
            centre=head.centre,
            tools=head.tools,
            spans=tuple(head.spans.tolist()),
            texts=tuple(kept.texts),
            labels=tuple(kept.labels.tolist()),
            vectors=base64.b64encode(kept.vectors.astype("<f2").tobytes()).decode(),
            weights=base64.b64encode(head.weights.astype("<f4").tobytes()).decode(),
        )

    def head(self) -> Head:
        landmarks = Landmarks(self.texts, np.array(self.labels), self._rows(self.vectors, "<f2"))
        weights, spans = self._rows(self.weights, "<f4"), np.array(self.spans, np.float32)
        return Head(self.kind, self.tools, landmarks, weights, spans, self.centre)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        self._rows(self.vectors, "<f2")
        count = len(self.tools)
        ordered = sorted(self.labels) == [*self.labels] and {*self.labels} - {NO_TOOL} == {*range(count)}
        shape = self._rows(self.weights, "<f4").shape
        if not (ordered and shape == (len(self.labels), count) and len(self.spans) == count):
            raise ValueError("its parts do not fit each other")
        return self

    def _rows(self, text: str, kind: str) -> Matrix:
        return np.frombuffer(base64.b64decode(text), kind).astype(np.float32).reshape(len(self.texts), -1)
