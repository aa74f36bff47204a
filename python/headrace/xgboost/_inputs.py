"""What `train` trains and evaluates on."""

from collections.abc import Mapping, Sequence

import xgboost as xgb
from headrace._dataset import Dataset, Source, scan
from headrace._errors import UsageError
from headrace._names import Names
from headrace.xgboost._features import choose_features, names_in
from headrace.xgboost._matrix import choose_max_bin, dmatrix
from headrace.xgboost._params import Settings, rehearse

type Data = Source | xgb.DMatrix
type Opened = Dataset | xgb.DMatrix


def open_data(data: Data) -> Opened:
    return data if isinstance(data, xgb.DMatrix) else scan(data)


def open_evals(evals: Sequence[tuple[Data, str]] | Mapping[str, Data]) -> dict[str, Opened]:
    pairs = [(data, name) for name, data in evals.items()] if isinstance(evals, Mapping) else evals
    opened: dict[str, Opened] = {}
    for pair in pairs:
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str)):
            raise UsageError('evals must be a list of (data, name), such as [("valid/", "valid")]')
        data, name = pair
        if name in opened or not name or any(c in "-:" or c.isspace() for c in name):
            raise UsageError(f"name each validation set once, without -, : or spaces: {name!r}")
        opened[name] = open_data(data)
    return opened


class Matrices:
    """The training and validation matrices: all is checked before any is built."""

    def __init__(self, settings: Settings, label: str | None, weight: str | None) -> None:
        self._settings = settings
        self._label = label
        self._weight = weight
        self.features: list[str] = []

    def check(
        self,
        training: Opened,
        validation: dict[str, Opened],
        features: Names | None,
        drop: Names | None,
        model: xgb.Booster | None,
    ) -> None:
        datasets = [data for data in (training, *validation.values()) if isinstance(data, Dataset)]
        if datasets and self._label is None:
            raise UsageError("label= must name the column to predict")
        if not datasets and self._label is not None:
            raise UsageError(
                f"label is {self._label!r}, but a ready matrix has its labels; "
                "the number of rounds is given as num_boost_round="
            )
        if isinstance(training, Dataset):
            self.features = choose_features(
                training,
                label=self._label,
                weight=self._weight,
                features=features,
                drop=drop,
                fixed=names_in(model),
            )
            rehearse(self._settings, self.features)
        elif features is not None or drop is not None or (self._weight and not datasets):
            raise UsageError("a ready matrix has its features and weights; give them to dmatrix")
        else:
            self.features = list((names_in(training) if datasets else training.feature_names) or ())

        for name, data in validation.items():
            if isinstance(data, Dataset):
                try:
                    data.native.check_matrix([*dict.fromkeys([*self.features, self._label or ""])])
                except UsageError as error:
                    raise UsageError(f"validation set {name!r}: {error}") from None
            elif not _shares_cuts(data, training):
                raise UsageError(
                    f"validation set {name!r} must be built with ref= the training matrix; "
                    "or give its files instead"
                )
        ready = training if isinstance(training, xgb.DMatrix) else None
        params = self._settings.params
        params["max_bin"] = choose_max_bin(params.get("max_bin"), ready)

    def build(
        self, training: Opened, validation: dict[str, Opened]
    ) -> tuple[xgb.DMatrix, list[tuple[xgb.DMatrix, str]]]:
        dtrain = self._matrix(training, None)
        return dtrain, [
            (dtrain if _same_files(data, training) else self._matrix(data, dtrain), name)
            for name, data in validation.items()
        ]

    def _matrix(self, data: Opened, ref: xgb.DMatrix | None) -> xgb.DMatrix:
        if isinstance(data, xgb.DMatrix):
            return data
        return dmatrix(
            data,
            self._label,
            features=self.features or None,
            weight=self._weight if self._weight in data.column_names else None,
            ref=ref,
            max_bin=self._settings.params["max_bin"],
            device=self._settings.params["device"],
        )


def _shares_cuts(matrix: xgb.DMatrix, training: Opened) -> bool:
    if matrix is training or not isinstance(matrix, xgb.QuantileDMatrix):
        return True
    return matrix.ref is not None and matrix.ref() is training


def _same_files(a: Opened, b: Opened) -> bool:
    if not (isinstance(a, Dataset) and isinstance(b, Dataset)):
        return False
    return [path.resolve() for path in a.files] == [path.resolve() for path in b.files]
