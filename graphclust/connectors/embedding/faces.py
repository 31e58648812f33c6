"""The faces in one image: found by YuNet, aligned by five points, and embedded by an ArcFace-type model."""

import hashlib
import math
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import InputError
from . import models

if TYPE_CHECKING:
    from PIL.Image import Image

DETECTOR = "opencv/face_detection_yunet/face_detection_yunet_2023mar.onnx"
DEFAULT = "opencv/face_recognition_sface/face_recognition_sface_2021dec.onnx"
SEARCH_SIDES = (1600, 400)  # YuNet was trained on faces of up to 300 pixels, so close-ups need the second
MIN_SCORE = 0.8
MIN_FACE = 24  # pixels on a box's longer side, at the size searched
SIDE = 112
# ArcFace's places for the eyes, the nose and the corners of the mouth, as x + iy.
TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)


class Faces:
    """A detector and an embedder, which several threads may use at once.

    `name` is an ONNX file, a folder that holds one, or `owner/repository/file.onnx` on the Hugging Face hub.
    A YuNet file that lies beside it is the detector, and otherwise OpenCV's on the hub is.
    """

    def __init__(self, name: str) -> None:
        self._threads = threading.local()
        with models.loading(name):
            self._cv2, runtime = (models.library(module, "photos") for module in ("cv2", "onnxruntime"))
            runtime.disable_telemetry_events()
            options = runtime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 3
            files = sorted(Path(name).rglob("*.onnx")) if Path(name).is_dir() else [_fetched(name)]
            found = [(path, proto) for path in files if _is_embedder((proto := _loaded(path)).graph)]
            if len(found) != 1:
                raise InputError(
                    f"--model needs one ONNX model that embeds a face of {SIDE} by {SIDE} pixels; "
                    f"{name} has {len(found)}"
                )
            file, proto = found[0]
            self._session = runtime.InferenceSession(
                proto.SerializeToString(), options, ["CPUExecutionProvider"]
            )
            self._input, self._scales_itself = self._session.get_inputs()[0], _scales(proto.graph)
            self.embed(np.full((SIDE, SIDE, 3), 100))  # so that a model that cannot run fails here
            digest = hashlib.sha256(file.read_bytes())
            for weights in proto.graph.initializer:  # which may lie in another file
                digest.update(weights.raw_data)
            self.model = f"{name}@{digest.hexdigest()[: models.DIGITS]}"
        own = [path for path in sorted(file.parent.glob("*.onnx")) if "yunet" in path.name.lower()]
        with models.loading(f"{own[0] if own else DETECTOR}, which finds faces"):
            self._detector_file = own[0] if own else _fetched(DETECTOR)
            self._detector()

    def __call__(self, image: "Image") -> tuple[np.ndarray, np.ndarray]:
        """The boxes (m, 4) as left, top, right and bottom, and unit vectors (m, d), from left to right."""
        boxes, points = self.detect(image)
        vectors = np.array([self.embed(aligned(image, five)) for five in points], np.float32)
        return boxes, vectors

    def detect(self, image: "Image") -> tuple[np.ndarray, np.ndarray]:
        """The boxes, and the five points (m, 5) of each as x + iy."""
        found, detector = [np.zeros((0, 15), np.float32)], self._detector()
        for scale in sorted({min(side / max(image.size), 1) for side in SEARCH_SIDES}):
            small = image.resize([max(round(scale * side), 1) for side in image.size], reducing_gap=2)
            padded = small.crop((0, 0, max(small.width, 64), max(small.height, 64)))
            detector.setInputSize(padded.size)
            if (rows := detector.detect(np.array(padded)[..., ::-1].copy())[1]) is not None:
                rows = rows[rows[:, 2:4].max(1) >= MIN_FACE]
                found.append(np.c_[rows[:, :14] / scale, rows[:, 14]])
        rows = np.concatenate(found)
        kept = self._cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 14].tolist(), 0, 0.3)
        rows = rows[np.array(kept, int)]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        boxes = np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]].clip(0, image.size * 2)
        return boxes, rows[:, 4:14:2] + 1j * rows[:, 5:14:2]

    def embed(self, face: "Image | np.ndarray") -> np.ndarray:
        """The unit vector of an aligned face."""
        pixels = np.asarray(face, np.float32)[None]
        pixels = pixels if self._scales_itself else pixels / 127.5 - 1
        pixels = pixels if self._input.shape[-1] == 3 else pixels.transpose(0, 3, 1, 2)
        vector = self._session.run(None, {self._input.name: pixels})[0].ravel()
        return vector / np.linalg.norm(vector)

    def _detector(self) -> Any:
        if not hasattr(self._threads, "detector"):
            self._cv2.utils.logging.setLogLevel(self._cv2.utils.logging.LOG_LEVEL_ERROR)
            create = self._cv2.FaceDetectorYN.create
            self._threads.detector = create(str(self._detector_file), "", (64, 64), MIN_SCORE)
        return self._threads.detector


def aligned(image: "Image", points: np.ndarray) -> "Image":
    """The face under the least-squares rotation, scaling and shift of its five points onto the template."""
    from PIL import Image

    centred = points - points.mean()
    step = np.vdot(centred, centred) / np.vdot(centred, TEMPLATE)  # in the image, of one pixel of the face
    corner = (
        points.mean() + (0.5 + 0.5j) - step * (TEMPLATE.mean() + 0.5 + 0.5j)
    )  # Pillow counts from corners
    samples = max(math.floor(abs(step)), 1)  # a large face is averaged down, not skipped through
    step /= samples
    matrix = step.real, -step.imag, corner.real, step.imag, step.real, corner.imag
    large = image.transform((samples * SIDE,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return large.reduce(samples)


def _fetched(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    parts = name.split("/", 2)
    if len(parts) < 3 or not name.endswith(".onnx") or parts[0] in ("", ".", "..", "~"):
        raise InputError(
            f"there is no model {name}; --model takes an ONNX file, a folder with one, "
            "or owner/repository/file.onnx on the Hugging Face hub"
        )
    return Path(models.library("huggingface_hub", "photos").hf_hub_download("/".join(parts[:2]), parts[2]))


def _loaded(path: Path) -> Any:
    """The model, with only the inputs that must be fed. Some files also list weights, or inputs of no use."""
    proto = models.library("onnx", "photos").load(path)
    graph = proto.graph
    fed = {name for node in graph.node for name in node.input} - {tensor.name for tensor in graph.initializer}
    for value in [value for value in graph.input if value.name not in fed]:
        graph.input.remove(value)
    proto.ir_version = max(proto.ir_version, 4)  # before which weights had to be listed
    return proto


def _is_embedder(graph: Any) -> bool:
    shapes = [[dim.dim_value for dim in value.type.tensor_type.shape.dim][1:] for value in graph.input]
    return shapes in ([[3, SIDE, SIDE]], [[SIDE, SIDE, 3]]) and len(graph.output) == 1


def _scales(graph: Any) -> bool:
    """Whether the model starts by scaling pixels of 0 to 255. The others take them from -1 to 1."""
    value = graph.input[0].name
    for node in graph.node:
        if value in node.input:
            if node.op_type not in ("Identity", "Cast", "Transpose"):
                return node.op_type in ("Sub", "Add", "Mul", "Div")
            value = node.output[0]
    return False
