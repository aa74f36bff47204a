from typing import Any

from xgboost.callback import TrainingCallback

from headrace._run import ProgressCallback


class AveragePrecisionAsMap(TrainingCallback):
    """Files `aucpr` under the names that were asked for, before other callbacks look."""

    NAMES = ("map", "map-")

    def __init__(self, asked: list[str]) -> None:
        super().__init__()
        self._asked = asked

    @property
    def evaluated(self) -> list[str]:
        return list(dict.fromkeys("aucpr" if name in self.NAMES else name for name in self._asked))

    def after_iteration(self, model: Any, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        for log in evals_log.values():
            scores: list[Any] = log["aucpr"] if "aucpr" in self._asked else log.pop("aucpr")
            for name in set(self._asked).intersection(self.NAMES):
                log.setdefault(name, scores[:0]).append(scores[-1])
            # Early stopping watches the last metric, so the order matters.
            custom = [name for name in log if name not in self._asked]
            for name in (*self._asked, *custom):
                if name in log:
                    log[name] = log.pop(name)
        return False


class RoundProgress(TrainingCallback):
    def __init__(self, on_progress: ProgressCallback, rounds: int) -> None:
        super().__init__()
        self._on_progress = on_progress
        self._rounds = rounds

    def after_iteration(self, model: Any, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        self._on_progress("Training", epoch + 1, self._rounds)
        return False
