"""The `model` of a workload: which model vLLM serves, and the requests that it gets."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from pulumi_accelerators.intent.model import Count, Keyword, Model
from pulumi_accelerators.intent.quantities import Portion, Seconds

MAX_TOKENS = 100_000_000


def _in_digits(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[0-9.]+ ?[km]", value.strip(), re.IGNORECASE):
        raise ValueError(f"{value} may count in 1,000s or in 1,024s. Write all its digits, such as 8192")
    is_grouped = isinstance(value, str) and re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+", value.strip())
    return str(value).replace(",", "") if is_grouped else value


Tokens = Annotated[Count, Field(ge=1, le=MAX_TOKENS), BeforeValidator(_in_digits)]


class Quantization(Keyword):
    """How a model's weights are stored on the GPU."""

    NONE = "none"
    FP8 = "fp8"
    INT8 = "int8"
    AWQ = "awq"
    GPTQ = "gptq"
    MXFP4 = "mxfp4"
    NVFP4 = "nvfp4"


class KvCache(Keyword):
    """How keys and values are stored on the GPU."""

    AUTO = "auto"
    FP8 = "fp8"


class ServedModel(Model):
    """A model that vLLM serves. A plain text stands for its `name`."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)] = Field(
        description="A Hugging Face id, or the path of a model's folder or config.json."
    )
    revision: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)] | None
    ) = Field(None, description="A branch, tag or commit on Hugging Face.")
    context: Tokens | None = Field(None, description="The most tokens in one request, in and out.")
    quantization: Quantization | None = Field(None, description="By default, that of the checkpoint.")
    kv_cache: KvCache = Field(KvCache.AUTO, description="With fp8, the KV cache takes half the memory.")
    input_tokens: Tokens | None = Field(None, description="The tokens of an average prompt.")
    output_tokens: Tokens | None = Field(None, description="The tokens of an average answer.")
    time_per_token: Seconds | None = Field(
        None, description="The longest average time between output tokens, such as 50ms."
    )
    memory_utilization: Portion | None = Field(None, description="The part of GPU memory that vLLM takes.")

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            name: str,
            revision: str | None = None,
            context: int | None = None,
            quantization: Quantization | str | None = None,
            kv_cache: KvCache | str = ...,
            input_tokens: int | None = None,
            output_tokens: int | None = None,
            time_per_token: str | None = None,
            memory_utilization: float | str | None = None,
        ) -> None: ...

    @property
    def source(self) -> str:
        """What the model's facts are kept under in a plan."""
        return f"{self.name}@{self.revision}" if self.revision else self.name

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: object) -> object:
        return data if isinstance(data, Mapping | ServedModel) else {"name": data}
