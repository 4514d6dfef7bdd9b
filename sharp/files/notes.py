"""The summary's sentences on which columns were used."""

from sharp.errors import counted, listing
from sharp.files.recipe import Recipe
from sharp.files.table import Table

TREATED = {
    "none": "not rescaled",
    "robust": "each scaled to count about equally",
    "standard": "each scaled to unit variance",
    "minmax": "each scaled to the range 0 to 1",
    "counts": "as counts: scaled to one total a row, then log(1 + x)",
}


def used_notes(
    table: Table, recipe: Recipe, width: int, scale: str, model: str | None
) -> list[str]:
    rows, notes = counted(table.n_rows, "row"), []
    if recipe.text is not None:
        how = "their words (TF-IDF)" if model is None else f"the model {model}"
        notes.append(f"Compared the documents in {recipe.text!r}, of {rows}, by {how}.")
    levelled = [name for name, kind in recipe.kinds.items() if kind == "categories"]
    names = [name for name in recipe.names or () if name != recipe.text]
    if count := width + len(levelled):
        source = listing(names, 6) if recipe.matrix is None else repr(recipe.matrix)
        notes.append(f"Used {counted(count, 'feature')} of {rows} ({source}), {TREATED[scale]}.")
    if recipe.n_pcs:
        notes.append("Those are its first columns, from which the file's graph was built.")
    if levelled:
        notes.append(f"Read as categories: {listing(levelled, 6)}.")
    return notes


def unused_notes(unused: dict[str, list[str]]) -> list[str]:
    groups = [listing(names, 6) + f" ({why})" * bool(why) for why, names in unused.items() if names]
    return [f"Carried through, not used: {'; '.join(groups)}."] if groups else []
