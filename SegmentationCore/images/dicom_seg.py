"""Labels as a DICOM Segmentation that references the slices it was made from."""

import io

import highdicom
import numpy as np
import pydicom
from pydicom.sr.codedict import codes

from SegmentationCore.colours import class_colour
from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import RAS_TO_LPS, Image
from SegmentationCore.images.source import Source
from SegmentationCore.images.structures import renumber
from SegmentationCore.images.terminology import Code, term_for
from SegmentationCore.version import __version__

# The standard lets these be empty, but anonymisers often remove them.
_MAY_BE_EMPTY = [
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName"),
]
_REFERENCED = ["StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID"]
_SERIES_NUMBER = 9001
_LONGEST_LABEL = 64


def dicom_seg_bytes(labels: Image, source: Source) -> bytes:
    read = [pydicom.dcmread(file, stop_before_pixels=True) for file in source.files]
    names = labels.names or {}
    step = round(float(1000 * labels.voxel_size / labels.spacing[1:].prod()), 6)
    try:
        if blank := [uid for uid in _REFERENCED if not all(header.get(uid) for header in read)]:
            raise ValueError(", ".join(blank))
        slices = list({header.SOPInstanceUID: header for header in read}.values())
        # Readers stack the frames by these, which in a series are often not the true distance.
        slices[0].SliceThickness = slices[0].SpacingBetweenSlices = step
        for keyword in _MAY_BE_EMPTY:
            slices[0].setdefault(keyword)
        # An unevenly spaced series was segmented on an even grid.
        positions = np.array([[*header.ImagePositionPatient, 1] for header in slices], float)
        planes = np.rint(positions @ np.linalg.inv(RAS_TO_LPS @ labels.affine)[2]).astype(int)
        segmentation = highdicom.seg.Segmentation(
            source_images=slices,
            pixel_array=renumber(labels.voxels[planes], {v: n for n, v in enumerate(names, 1)}),
            segmentation_type="BINARY",
            segment_descriptions=[_describe(*each) for each in enumerate(names.values(), 1)],
            content_creator_name="SegAdapt^",
            series_instance_uid=highdicom.UID(),
            series_number=_SERIES_NUMBER,
            series_description="SegAdapt, for research only",
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer="SegAdapt",
            manufacturer_model_name="SegAdapt",
            software_versions=__version__,
            device_serial_number="0",
            specific_character_set="ISO_IR 192",
        )
    except (AttributeError, KeyError, ValueError) as error:
        raise InputError(
            f"{source.origin} lacks what a DICOM SEG must reference ({error}): "
            "export it with its identifiers, or choose another --format."
        ) from error
    segmentation.save_as(encoded := io.BytesIO())
    return encoded.getvalue()


def _describe(number: int, name: str) -> highdicom.seg.SegmentDescription:
    term = term_for(name)
    colour = (round(255 * part) for part in class_colour(number))
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=name.replace("\\", "/")[:_LONGEST_LABEL],
        segmented_property_category=_concept(term.category),
        segmented_property_type=_concept(term.kind),
        display_color=highdicom.color.CIELabColor.from_rgb(*colour),
        algorithm_type="AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            name="SegAdapt", family=codes.DCM.ArtificialIntelligence, version=__version__
        ),
    )
    if term.side:
        (kind,) = description.SegmentedPropertyTypeCodeSequence
        kind.SegmentedPropertyTypeModifierCodeSequence = [_concept(term.side)]
    return description


def _concept(code: Code) -> highdicom.sr.CodedConcept:
    return highdicom.sr.CodedConcept(str(code.value), "SCT", code.meaning)
