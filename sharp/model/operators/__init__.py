"""The operators that a model file can hold, by the names that it knows them by.

An operator is a frozen dataclass whose fields are every number that affects its result. Once one is
released, neither its fields nor its result may change: a new algorithm gets a new name or number.
ONNX export traces them, so they must not branch on values or on the number of rows.
"""

from typing import Any

from sharp.data.features import Preparation
from sharp.model.operators.classification import Assignment, RadialBasis, RadialNetwork
from sharp.model.operators.columns import ColumnClassifier, Forest, Logistic
from sharp.model.operators.entropic import EntropicMap, WaveInterpolation
from sharp.model.operators.finishing import Blend, Confinement, NoiseBand, SphereCharts
from sharp.model.operators.interpolation import InvertedFile, KnnSearch, ModalMean
from sharp.model.operators.inverse import Anchors, Restoration
from sharp.model.operators.marks import Novelty, Parts
from sharp.model.operators.perceptron import Perceptron
from sharp.model.operators.variational import VariationalDecoder, VariationalEncoder
from sharp.model.program import ByCluster

OPERATORS: dict[str, Any] = {
    "anchors/1": Anchors,
    "assign/1": Assignment,
    "blend/1": Blend,
    "by_cluster/1": ByCluster,
    "column_classifier/1": ColumnClassifier,
    "confine/1": Confinement,
    "entropic_map/1": EntropicMap,
    "forest/1": Forest,
    "inverted_file/1": InvertedFile,
    "knn_search/1": KnnSearch,
    "logistic/1": Logistic,
    "modal_mean/1": ModalMean,
    "noise_band/1": NoiseBand,
    "novelty/1": Novelty,
    "parts/1": Parts,
    "perceptron/1": Perceptron,
    "prepare/1": Preparation,
    "radial_basis/1": RadialBasis,
    "radial_network/1": RadialNetwork,
    "restore/1": Restoration,
    "sphere_charts/1": SphereCharts,
    "variational_decode/1": VariationalDecoder,
    "variational_encode/1": VariationalEncoder,
    "wave_interpolate/1": WaveInterpolation,
}
