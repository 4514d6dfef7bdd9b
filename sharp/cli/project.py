"""`sharp project`. The file is read before torch is loaded, so that a fault is reported at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sharp.cli import results
from sharp.cli.inputs import label_file, open_table
from sharp.cli.naming import renamed
from sharp.cli.outputs import check_outputs, write_all, wrote
from sharp.cli.process import preload
from sharp.cli.request import Request
from sharp.cli.shown import shown_columns
from sharp.cli.streaming import Stream, check_cluster, open_large, placed_whole, sampled
from sharp.cli.summary import colour_notes, fit_notes, misplaced_notes
from sharp.files.dataset import Dataset, prepare
from sharp.files.readers import beside
from sharp.files.table import find_name

if TYPE_CHECKING:
    from sharp.estimator import ShaRP


def project(
    file: Path,
    label: str | None,
    config: Path | None,
    output: Path | None,
    describe: Path | None,
    model: Path | None,
    scheduler: str | None,
    *,
    columns: dict[str, Any],
    options: dict[str, Any],
    figure: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    if output is None:
        figure = {"path": beside(file, ".sharp.png")} | figure
    request = Request(file, output or beside(file, ".sharp.csv"), describe, **figure)
    check_outputs(
        [*request.paths, model], [file, label_file(label), config, reading.get("metadata")]
    )
    check_cluster(scheduler)
    if config is not None:
        options, columns = configured(config, options, columns)

    # Only rows that the fit has seen can be held to their given class.
    needs_all = options.get("membership") == "given" or "noise_label" in options
    batches = None if needs_all else open_large(file, label, reading)
    if batches is None:
        table, label = open_table(file, label, reading)
    else:
        least, seed = options.get("max_rows", 0), options.get("random_state", 0)
        table, label = sampled(batches, label, reading, least, seed)
    data = prepare(table, label, **request.sparing_id(columns))
    shown = shown_columns(request, table, data)
    own = table.matrices.get(data.recipe.matrix or "")
    graph = None
    if own and own.graph is not None and _leaves_neighbours_alone(options | columns):
        graph, options = own.graph, options | {"metric": own.metric}
        data.notes.append("Laid out the file's own neighbour graph.")
    del table, own  # its text can be several times the size of the numbers
    preload("sharp.estimator")
    fitted = _fit(file, data, options, graph)
    data.recipe.read_from(file, reading).attach(fitted)
    fitted, data = renamed(request, fitted, data, shown)
    stream = None if batches is None else Stream(batches, fitted, data, reading, scheduler)
    placed = placed_whole(fitted, data.X, None if stream else scheduler)
    made = results.Results(request, fitted, data, placed, shown, stream)
    writers = {**made.writers()}
    if model is not None:
        writers[model] = fitted.save
    write_all(writers)
    found = [*fit_notes(fitted, data.y), *misplaced_notes(data.y, placed.labels)]
    found += colour_notes(request.color, data)
    notes = made.summary([*data.notes, *found])
    print(*notes, wrote(writers), sep="\n")


def configured(
    config: Path, options: dict[str, Any], columns: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A few of the estimator's options are the table's business here."""
    preload("sharp.estimator")
    from sharp.config import read_config
    from sharp.estimator import ShaRP

    options = read_config(config, ShaRP().get_params(), options)
    names = ("scale", "unlabeled", "text", "text_model")
    own = {name: str(options.pop(name)) for name in names if name in options}
    return options, own | columns


def _leaves_neighbours_alone(options: dict[str, Any]) -> bool:
    others = {"n_neighbors", "metric", "scale", "feature_weights", "class_blend"}
    return options.get("method") != "variational" and others.isdisjoint(options)


def _fit(file: Path, data: Dataset, options: dict[str, Any], graph: Any) -> "ShaRP":
    from sharp.estimator import ShaRP

    options = with_noise_label(options, file, data)
    model = ShaRP(random_state=0, **data.options).set_params(**options)
    require_classes(file, data)
    return model.fit(data.X, data.labels, graph=graph)


def require_classes(file: Path, data: Dataset) -> None:
    """Says in the command's own terms that the labels aren't classes."""
    from sharp.data.labels import MAX_CLASSES, NotClassesError, encoded_labels

    try:
        encoded_labels(data.y, data.X.shape[0])
    except NotClassesError:
        assert data.y is not None
        raise ValueError(
            f"{file}: column {data.recipe.label!r} has {len(set(data.y) - {None}):,} different "
            f"values, so it looks like a continuous target or an identifier. Labels are up to "
            f"{MAX_CLASSES:,} classes. To show it, use --color in place of --label."
        ) from None


def with_noise_label(options: dict[str, Any], file: Path, data: Dataset) -> dict[str, Any]:
    """A flag's value is text, and the labels may be numbers."""
    if "noise_label" not in options:
        return options
    if data.y is None:
        raise ValueError("--noise-label needs --label.")
    labels = {str(label): label for label in dict.fromkeys(data.y) if label is not None}
    typed = find_name("label", str(options["noise_label"]), labels, file)
    return options | {"noise_label": labels[typed]}
