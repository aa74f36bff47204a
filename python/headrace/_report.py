from dataclasses import dataclass
from typing import Self

from headrace import _native


@dataclass(frozen=True)
class Route:
    """One way from storage to the device. `reason` says why it is not the fastest, if it is not."""

    name: str
    reason: str
    columns: list[str]

    @classmethod
    def from_native(cls, route: _native.Route) -> Self:
        return cls(route.name, route.reason, route.columns)

    def __str__(self) -> str:
        shown = 4
        names = ", ".join(self.columns[:shown])
        if len(self.columns) > shown:
            names += f" and {len(self.columns) - shown} more"
        return f"{self.name} ({self.reason}): {names}" if self.reason else f"{self.name}: {names}"


@dataclass(frozen=True)
class Placement:
    """Where an XGBoost matrix went, and why."""

    external: bool
    """Whether it is an ExtMemQuantileDMatrix."""
    device_bytes: int
    outside_bytes: int
    """In host memory for a GPU, and on disk for the CPU."""
    reason: str

    @classmethod
    def from_native(cls, matrix: _native.MatrixPlacement) -> Self:
        return cls(matrix.external, matrix.device_bytes, matrix.outside_bytes, matrix.reason)

    def __str__(self) -> str:
        if not self.external:
            return f"in core ({self.reason})"
        return f"in external memory, {self.outside_bytes / 1e6:.1f} MB of it ({self.reason})"


@dataclass(frozen=True)
class Report:
    """Which routes a call took, and where its time and memory went."""

    device: str
    routes: list[Route]
    seconds: dict[str, float]
    """Wall time by stage. Stages do not overlap."""
    bytes_read: int
    bytes_kept: int
    """Encoded pages held on the GPU between passes."""
    peak_bytes: int
    """Headrace's own memory on the device, results included."""
    peak_host_bytes: int
    """The Store's host memory."""
    peak_disk_bytes: int
    matrices: list[Placement]
    features: list[str]
    notes: list[str]

    @classmethod
    def from_native(cls, report: _native.Report, features: list[str], notes: list[str]) -> Self:
        return cls(
            device=report.device,
            routes=[Route.from_native(route) for route in report.routes],
            seconds={stage.name: stage.seconds for stage in report.stages},
            bytes_read=report.bytes_read,
            bytes_kept=report.bytes_kept,
            peak_bytes=report.peak_bytes,
            peak_host_bytes=report.peak_host_bytes,
            peak_disk_bytes=report.peak_disk_bytes,
            matrices=[Placement.from_native(matrix) for matrix in report.matrices],
            features=features,
            notes=notes,
        )
