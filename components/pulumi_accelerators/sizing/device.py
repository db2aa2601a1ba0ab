"""What one replica of a model runs on."""

from dataclasses import dataclass

from pulumi_accelerators.catalog.gpus import Gpu


@dataclass(frozen=True)
class Device:
    """Whole GPUs of one machine, or one MIG slice."""

    name: str
    """The catalog's row."""
    gpu: Gpu
    partition: str | None = None
    count: int = 1
    """The tensor-parallel size. It is 1 for a slice."""

    @property
    def memory(self) -> int:
        """The bytes that CUDA reports for each GPU, or for the slice."""
        return self.gpu.slice_memory(self.partition) if self.partition else self.gpu.usable

    @property
    def arithmetic_share(self) -> float:
        """Its part of each GPU's TFLOPS."""
        return self.gpu.slice_arithmetic(self.partition) if self.partition else 1

    @property
    def bandwidth_share(self) -> float:
        """Its part of each GPU's memory bandwidth."""
        return self.gpu.slice_bandwidth(self.partition) if self.partition else 1
