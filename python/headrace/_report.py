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
            features=features,
            notes=notes,
        )
