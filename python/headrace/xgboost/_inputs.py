"""What `train` trains and evaluates on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import xgboost as xgb
from headrace._arguments import Names, as_names
from headrace._dataset import Source, scan
from headrace._errors import UsageError
from headrace._files import is_path
from headrace._roles import RowValues
from headrace.xgboost._features import Trained, choose_features, scan_named
from headrace.xgboost._matrix import Labelled, Placing, Quantised, build_matrix, choose_max_bin
from headrace.xgboost._params import Settings, describe_training, needs_class_count, rehearse

type Data = Source | xgb.DMatrix
type Evals = Sequence[tuple[Data, str]] | Mapping[str, Data]
type Opened = Labelled | xgb.DMatrix


@dataclass
class Roles:
    label: RowValues
    weight: RowValues
    group: RowValues


def _named_sets(evals: Evals) -> dict[str, Data]:
    pairs = [(data, name) for name, data in evals.items()] if isinstance(evals, Mapping) else evals
    named: dict[str, Data] = {}
    for pair in pairs:
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str)):
            raise UsageError('evals must be a list of (data, name), such as [("valid/", "valid")]')
        data, name = pair
        if name in named or not name or any(c in "-:" or c.isspace() for c in name):
            raise UsageError(f"name each validation set once, without -, : or spaces: {name!r}")
        named[name] = data
    return named


class Matrices:
    """The training and validation matrices: all is checked before any is built."""

    def __init__(self, data: Data, roles: Roles, evals: Evals, feature_names: Names | None) -> None:
        self._given = data
        self._roles = roles
        self._array_names = None if feature_names is None else as_names(feature_names)
        self.training: Opened = data
        if not isinstance(data, xgb.DMatrix):
            dataset = scan(data, feature_names=self._array_names)
            self.training = Labelled.of(dataset, roles.label, roles.weight, roles.group)
        self.validation: dict[str, Opened] = {}
        for name, each in _named_sets(evals).items():
            try:
                self.validation[name] = self._open_validation(each)
            except UsageError as error:
                raise UsageError(f"validation set {name!r}: {error}") from None
        self._columns: list[str] | None = None
        self.features: list[str] = []

    @property
    def has_groups(self) -> bool:
        if isinstance(self.training, Labelled):
            return self.training.group is not None
        return len(self.training.get_uint_info("group_ptr")) > 0

    def _open_validation(self, data: Data) -> Opened:
        if isinstance(data, xgb.DMatrix):
            return data
        roles = self._roles
        own: tuple[RowValues, ...] = ()
        if isinstance(data, tuple) and 2 <= len(data) <= 3 and not is_path(data[1]):
            data, *rest = data
            own = tuple(rest)
        if data is self._given and all(
            given is role for given, role in zip(own, (roles.label, roles.group), strict=False)
        ):
            return self.training
        label, group = [*own, *[roles.label, roles.group][len(own) :]]
        if not all(isinstance(role, str | None) for role in (label, group)[len(own) :]):
            raise UsageError(
                "give it with its own labels, as (data, label) or (data, label, group)"
            )
        dataset = scan_named(data, self._array_names)
        is_weighted = isinstance(roles.weight, str) and roles.weight in dataset.column_names
        return Labelled.of(dataset, label, roles.weight if is_weighted else None, group)

    def check(
        self,
        settings: Settings,
        features: Names | None,
        drop: Names | None,
        model: xgb.Booster | None,
    ) -> None:
        training = self.training
        self._check_roles(settings)
        if isinstance(training, Labelled):
            fixed = None if model is None else Trained.of(model).names
            self._columns, self.features = choose_features(
                training.data, training.roles, features, drop, fixed
            )
            rehearse(settings, self.features)
        elif features is not None or drop is not None:
            raise UsageError("a ready matrix has its features and weights; give them to dmatrix")
        else:
            self.features = list(training.feature_names or ())

        for name, each in self.validation.items():
            if isinstance(each, Labelled):
                try:
                    choose_features(each.data, each.roles, None, None, self.features or None)
                except UsageError as error:
                    raise UsageError(f"validation set {name!r}: {error}") from None
            elif not _shares_cuts(each, training):
                raise UsageError(
                    f"validation set {name!r} must be built with ref= the training matrix; "
                    "or give its files instead"
                )
        ready = training if isinstance(training, xgb.DMatrix) else None
        settings.params["max_bin"] = choose_max_bin(settings.params.get("max_bin"), ready)

    def _check_roles(self, settings: Settings) -> None:
        opened = (self.training, *self.validation.values())
        unbuilt = [each for each in opened if isinstance(each, Labelled)]
        if any(each.label is None for each in unbuilt):
            raise UsageError("label= must name the column to predict")
        if not unbuilt and self._roles.label is not None:
            raise UsageError(
                f"label is {self._roles.label!r:.80}, but a ready matrix has its labels; "
                "the number of rounds is given as num_boost_round="
            )
        if not unbuilt and not (self._roles.weight is None and self._roles.group is None):
            raise UsageError("a ready matrix has its features and weights; give them to dmatrix")
        ranks = str(settings.params.get("objective")).startswith("rank:")
        if not ranks and any(None not in (each.weight, each.group) for each in unbuilt):
            raise UsageError("with group= weights are those of queries, for a rank: objective")
        classifies = str(settings.params.get("objective")).startswith(("multi:", "binary:"))
        if not classifies and any(each.has_text_label() for each in unbuilt):
            raise UsageError(
                "the label is text, so the objective must be one for classes, such as "
                "multi:softprob or binary:logistic"
            )

    def build(
        self, settings: Settings, model: xgb.Booster | None, external_memory: bool | None
    ) -> tuple[xgb.DMatrix, list[tuple[xgb.DMatrix, str]]]:
        evaluated = [_count_rows(each) for each in self.validation.values()]
        classes = 1
        if needs_class_count(settings.params) and isinstance(self.training, Labelled):
            classes = self.training.count_classes()
        training = describe_training(settings, _count_rows(self.training), sum(evaluated), classes)
        placing = Placing(settings.params["device"], external_memory, training)

        def matrix(rows: Opened, like: xgb.Booster | xgb.DMatrix | None) -> xgb.DMatrix:
            if isinstance(rows, xgb.DMatrix):
                return rows
            columns = self._columns if like is None or like.feature_names is None else None
            return build_matrix(rows, columns, None, like, settings.params["max_bin"], placing)

        dtrain = matrix(self.training, model)
        return dtrain, [
            (dtrain if _are_same(each, self.training) else matrix(each, dtrain), name)
            for name, each in self.validation.items()
        ]


def _count_rows(rows: Opened) -> int:
    return len(rows.data) if isinstance(rows, Labelled) else rows.num_row()


def _shares_cuts(matrix: xgb.DMatrix, training: Opened) -> bool:
    if matrix is training or not isinstance(matrix, Quantised):
        return True
    return matrix.ref is not None and matrix.ref() is training


def _are_same(a: Opened, b: Opened) -> bool:
    if not (isinstance(a, Labelled) and isinstance(b, Labelled)):
        return False
    return a.data.has_rows_of(b.data) and a.roles == b.roles
