"""Everything that the solver holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from rlmuscle.flesh.bone_fields import BoneFields
from rlmuscle.flesh.contacts import Partners
from rlmuscle.flesh.sheet import Sheet
from rlmuscle.flesh.tissue import Tissue


@dataclass(frozen=True)
class Model:
    """Tissues, and the layers about them. Each layer may be left out."""

    tissues: Sequence[Tissue]
    segments: int  # of the skeleton that carries it all
    bones: BoneFields | None = None
    partners: Sequence[Partners] | None = None  # for each tissue
    skin: Sheet | None = None
