"""A look at the network while it trains."""

import math
import time

from SegmentationCore.device import Device
from SegmentationCore.events import Event, Listener, Losses, Preview
from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.models.model import Model
from SegmentationCore.reports.pictures import picture, telling_slices
from SegmentationCore.training.case_store import CaseStore

_EVERY_SECONDS = 5


def with_previews(listener: Listener, model: Model, store: CaseStore, device: Device) -> Listener:
    """A listener that adds a picture of the first case now and then. It changes no weight."""
    shown_at = -math.inf

    def listen(event: Event) -> None:
        nonlocal shown_at
        listener(event)
        if isinstance(event, Losses) and time.monotonic() - shown_at > _EVERY_SECONDS:
            listener(Preview(event.step, _picture(model, store, device)))
            shown_at = time.monotonic()

    return listen


def _picture(model: Model, store: CaseStore, device: Device) -> str:
    volume = store.volume(store.cases[0])
    middle = [telling_slices(store.classes(store.cases[0]).numpy())[1]]
    modes = {module: module.training for module in model.networks.modules()}
    predictor = Predictor(model.networks, model.description.stages[0], device)
    classes = most_probable(predictor.probabilities(volume, middle))
    for module, training in modes.items():
        module.training = training
    return picture(volume[middle].numpy(), classes)
