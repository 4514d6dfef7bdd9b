"""From the engine's state to a frozen model, and from a model back to that state."""

from functools import partial

from sharp.blocks import product
from sharp.clusters.parts import separate_parts
from sharp.methods.novelty import fit_novelty
from sharp.methods.prototypes import mean_among, mixing_matrix, node_search
from sharp.methods.reshaping import LEAST_SIZE, anchor_seeds, with_shaping
from sharp.methods.task import Fit
from sharp.methods.transport.engine import Embedding
from sharp.methods.transport.grouping import Grouping
from sharp.model.model import Model
from sharp.model.operators.columns import ColumnClassifier
from sharp.model.operators.inverse import Restoration
from sharp.model.program import Step
from sharp.shapes.fitted import ClusterShape
from sharp.threads import both, one_thread


@one_thread()
def compile_embedding(embedding: Embedding) -> Fit:
    grouping, partition, nodes = embedding.grouping, embedding.partition, embedding.partition.nodes
    shaping, bare = both(embedding.shaping, partial(_unshaped, embedding))
    model = with_shaping(bare, *shaping, nodes.task.settings.shape_strength)
    known = {"features": nodes.features, "clusters": partition.clusters}
    are_rows = len(nodes) == len(nodes.task.ids)
    return Fit(
        model,
        grouping.classes,
        grouping.holdout,
        embedding.connectivity,
        known if are_rows else None,
    )


def _unshaped(embedding: Embedding) -> Model:
    """The model but for the steps that depend on its shapes."""
    partition, grouping, skeleton = embedding.partition, embedding.grouping, embedding.skeleton
    nodes, clusters, neighbours = partition.nodes, partition.clusters, partition.within.neighbours
    prototypes = product(mixing := mixing_matrix(partition), nodes.features)
    with nodes.task.seeded():
        novelty = fit_novelty(partition, mixing)
        seeds = anchor_seeds(clusters, prototypes, neighbours)
    parts = separate_parts(
        nodes.features, embedding.neighbours, clusters, skeleton.layout, grouping.noise
    )
    forward, classified = [Step.of(nodes.preparation, "rows", "features residuals")], "features"
    if grouping.preparation is not nodes.preparation:  # steering has nudged the weights since
        forward.append(Step.of(grouping.preparation, "rows", "earlier earlier_residuals"))
        classified = "earlier"
    if isinstance(grouping.classifier, ColumnClassifier):
        classified = f"rows {classified}"
    forward += [
        Step.of(grouping.classifier, classified, "logits"),
        Step.of(grouping.assignment, "rows logits", "clusters"),
        Step.of(novelty, "features residuals", "novelty"),
        Step.of(node_search(partition, prototypes), "clusters features", "near weights"),
        Step.of(mean_among(skeleton.layout, clusters), "clusters near weights", "layout"),
        Step.of(parts, "clusters layout", "parts"),
    ]
    inverse = [Step.of(Restoration(nodes.preparation), "features", "rows")]
    return Model(forward, inverse, {}, skeleton, seeds)


def grouping_of(fit: Fit) -> Grouping:
    """That of a model of the transport method."""
    model = fit.model
    features = next(step.inputs[-1] for step in model.forward if "logits" in step.outputs)
    operators = (model.operator(name) for name in (features, "logits", "clusters"))
    preparation, classifier, assignment = operators
    noise = model.skeleton.noise
    return Grouping(fit.classes, noise, preparation, classifier, assignment, fit.holdout)


def loose_shapes(model: Model) -> dict[int, ClusterShape]:
    """Its shapes at the size that they would have without class knowledge."""
    ratio = 1 / max(model.skeleton.tightness, LEAST_SIZE)
    return {c: it if it.shape.on_sphere else it.scaled(ratio) for c, it in model.shapes.items()}
