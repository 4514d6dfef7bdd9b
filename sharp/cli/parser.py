"""The commands and their flags. Each command names its function as `module:function`."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from sharp.cli.console import report
from sharp.cli.explorer_flags import add_explorer_flags
from sharp.cli.figure_flags import add_figure_flags
from sharp.cli.flags import add_image_shape, flag_group, whole_number

FILE = "CSV, TSV, Excel, Parquet, JSON Lines, .npy, .npz, .h5ad, 10x data or word vectors"
RESULTS = ".csv, .tsv, .parquet, .npy, or .h5ad for a copy of the input"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        report("error", f"{message}. See `{self.prog} --help`.")
        self.exit(2)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # too slow to load for every command

        print("sharp", version("sharp-projection"))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sharp", description="Project data to a plot whose clusters take a shape you choose."
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="print the version"
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, run: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        added = commands.add_parser(name, help=summary, description=description)
        added.set_defaults(run=run)
        return added

    demo = command("demo", "demo:demo", "draw handwritten digits in each installed shape")
    _output(demo, "the picture; default: %(default)s", default=Path("sharp-demo.png"))

    project = command("project", "project:project", "fit a projection to a file")
    project.add_argument("file", type=Path, metavar="FILE", help=FILE)
    add_column_flags(project)
    _add_model_flags(project)
    _add_result_flags(project, "default: FILE.sharp.csv, with FILE.sharp.png")
    project.add_argument("--model", type=Path, metavar="M", help="save the model")
    add_reading_flags(project)

    explore = command("explore", "explore:explore", "steer a projection in the browser")
    explore.add_argument(
        "file", type=Path, nargs="?", metavar="FILE", help=f"{FILE}; default: a demo"
    )
    add_column_flags(explore)
    add_explorer_flags(explore)
    _add_model_flags(explore)
    add_reading_flags(explore)

    transform = command("transform", "reuse:transform", "place a file's rows with a saved model")
    _model_and_file(transform)
    _label(transform)
    _add_result_flags(transform, "default: FILE.sharp.csv")
    add_reading_flags(transform)

    inverse = command("inverse", "inverse:inverse", "turn points of the plot back into rows")
    _model_and_file(inverse, "a table with the columns x and y (and z)", nargs="?")
    _output(inverse, ".csv, .tsv, .parquet or .npy; default: FILE.rows.csv")
    inverse.add_argument("--plot", type=Path, metavar="PIC", help="draw a grid of reconstructions")
    add_image_shape(inverse)
    add_reading_flags(inverse)

    evaluate = command("evaluate", "reuse:evaluate", "measure a saved model's plot of a file")
    _model_and_file(evaluate)
    _label(evaluate)
    evaluate.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
    add_reading_flags(evaluate)

    export = command("export", "reuse:export", "write a saved model's transform as ONNX")
    export.add_argument("model", type=Path, metavar="M", help="a saved model")
    _output(export, "default: M.onnx")
    export.add_argument("--dtype", choices=["float64", "float32"], default="float64")

    command("shapes", "shapes:shapes", "list the installed shapes")
    new = command("new-shape", "shapes:new_shape", "start a plugin package for a shape")
    new.add_argument("name", metavar="NAME")
    check = command("check-shape", "shapes:check_shape", "check that a shape keeps the contract")
    check.add_argument("name", metavar="NAME")
    check.add_argument("--options", metavar="JSON", help="the options to check it with")
    return parser


def add_column_flags(parser: argparse.ArgumentParser) -> None:
    """The command gets `label`, and `columns`: the other arguments of `dataset.prepare`."""
    _label(parser)
    flag = flag_group(parser, "columns", "choosing and scaling columns")
    names: dict[str, Any] = {"action": "append", "metavar": "COLS"}
    flag("--features", help="use just these: names or patterns, as in a,b,emb_*", **names)
    flag("--ignore", help="carry these through instead of using them", **names)
    flag("--unlabeled", metavar="LABEL", help="a label that means unknown; '': only empty cells do")
    flag(
        "--scale",
        choices=["auto", "none", "robust", "standard", "minmax", "counts"],
        help="auto puts measurements on one scale, and leaves embeddings as they are",
    )
    flag("--text", metavar="COL", help="map the documents in this column")
    flag("--text-model", metavar="NAME", help="a sentence-transformers model; default: TF-IDF")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """The command gets `reading`: the fields of `table.Reading`."""
    flag = flag_group(parser, "reading", "reading the file")
    flag("--sheet", metavar="NAME", help="the sheet of a workbook")
    flag(
        "--header",
        type=whole_number,
        metavar="LINE",
        help="the line that names the columns; 0: none",
    )
    flag("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    flag("--decimal", type=_decimal, metavar="{point,comma}", help="the decimal mark")
    flag("--missing", action="append", metavar="WORD", help="a word or code for a missing number")
    flag(
        "--transpose",
        action=argparse.BooleanOptionalAction,
        help="the columns are the items, as in a table of genes by samples",
    )
    flag("--metadata", type=Path, metavar="FILE", help="a table with more columns for the rows")
    flag("--layer", metavar="NAME", help="a layer of an .h5ad file, or X")
    flag("--obsm", metavar="KEY", help="an obsm key of an .h5ad file; default: X_pca, if present")


def _add_model_flags(parser: argparse.ArgumentParser) -> None:
    flag = flag_group(parser, "options", "the projection")
    flag("--shape", metavar="NAME", help="an installed shape; see `sharp shapes`")
    flag("--shape-strength", type=float, metavar="S", help="from 0, unshaped, to 1")
    flag("--n-components", type=int, choices=[1, 2, 3], help="the plot's dimensions")
    flag("--n-clusters", type=int, metavar="N", help="how many to find, without labels")
    flag("--resolution", type=float, metavar="R", help="above 1: more clusters; below 1: fewer")
    flag("--n-neighbors", type=int, metavar="N", help="how many neighbours attract each row")
    flag("--metric", choices=["euclidean", "cosine"], help="how rows are compared")
    flag("--method", choices=["transport", "variational"], help="default: transport")
    flag("--noise-label", metavar="LABEL", help="a label whose rows stay grey and unshaped")
    flag("--membership", choices=["learned", "given"], help="given keeps each row in its class")
    flag("--device", metavar="D", help="auto, cpu or a CUDA device, such as cuda:1")
    flag("--seed", "random_state", type=whole_number, metavar="N", help="default: 0")
    parser.add_argument("--config", type=Path, metavar="TOML", help="options; flags override them")


def _add_result_flags(parser: argparse.ArgumentParser, default: str) -> None:
    _output(parser, f"{RESULTS}; {default}")
    parser.add_argument("--describe", type=Path, metavar="OUT", help="each cluster's features")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="place the rows on a Dask cluster")
    add_figure_flags(parser)


def _model_and_file(parser: argparse.ArgumentParser, file: str = FILE, **settings: Any) -> None:
    parser.add_argument("model", type=Path, metavar="M", help="a saved model")
    parser.add_argument("file", type=Path, metavar="FILE", help=file, **settings)


def _label(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label", metavar="COL", help="the column of classes, or a .npy of them")


def _output(parser: argparse.ArgumentParser, meaning: str, **settings: Any) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help=meaning, **settings)


def _decimal(text: str) -> str:
    mark = {"point": ".", "comma": ","}.get(text, text)
    if mark not in (".", ","):
        raise argparse.ArgumentTypeError(f"expected point or comma, not {text!r}")
    return mark
