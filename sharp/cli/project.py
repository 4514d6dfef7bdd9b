"""`sharp project`. The file is read before torch is loaded, so that a fault is reported at once."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sharp.cli import results
from sharp.cli.inputs import label_file, open_table
from sharp.cli.outputs import check_outputs, write_all, wrote
from sharp.files.dataset import Dataset, prepare
from sharp.files.features import counted
from sharp.files.readers import beside

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


def project(
    file: Path,
    label: str | None,
    config: Path | None,
    output: Path | None,
    describe: Path | None,
    model: Path | None,
    *,
    columns: dict[str, Any],
    options: dict[str, Any],
    figure: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    if output is None:
        figure = {"path": beside(file, ".sharp.png")} | figure
    request = results.Request(file, output or beside(file, ".sharp.csv"), describe, **figure)
    check_outputs([*request.paths, model], [file, label_file(label), config])
    if config is not None:
        options, columns = _configured(config, options, columns)

    table, label = open_table(file, label, reading)
    data = prepare(table, label, **columns)
    color = results.color_values(request.color, table, data)
    del table  # its text can be several times the size of the numbers
    fitted = _fit(file, data, options)

    from sharp.plotting.placement import place

    placed = place(fitted, data.X)
    writers = {**results.writers(request, fitted, data, placed, color)}
    if model is not None:
        writers[model] = fitted.save
    write_all(writers)
    notes = [*data.notes, *fit_notes(fitted, data.y), *results.novelty_notes(placed)]
    print(*notes, wrote(writers), sep="\n")


def _configured(
    config: Path, options: dict[str, Any], columns: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Two of the estimator's options are the table's business here."""
    from sharp.config import read_config

    options = read_config(config, **options)
    own = {name: str(options.pop(name)) for name in ("scale", "unlabeled") if name in options}
    return options, own | columns


def _fit(file: Path, data: Dataset, options: dict[str, Any]) -> "ShaRP":
    from sharp.estimator import ShaRP
    from sharp.inputs.labels import MAX_CLASSES, NotClassesError

    model = ShaRP(random_state=0, scale=data.scale).set_params(**options)
    try:
        model.fit(data.X, data.y)
    except NotClassesError:
        assert data.y is not None
        raise ValueError(
            f"{file}: column {data.recipe.label!r} has {len(set(data.y) - {None}):,} different "
            f"values, so it looks like a continuous target or an identifier. Labels are up to "
            f"{MAX_CLASSES:,} classes. To show it, use --color in place of --label."
        ) from None
    model.recipe_ = data.recipe.plain()
    return model


def fit_notes(model: "ShaRP", y: Any) -> Iterator[str]:
    clusters, accuracy = counted(len(model.shapes_), "cluster"), model.holdout_accuracy_
    if accuracy is None:
        yield f"Found {clusters}."
    else:
        yield f"Drew {clusters}: held-out accuracy {accuracy:.1%}, chance {results.chance(y):.1%}."
