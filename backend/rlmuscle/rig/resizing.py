"""The same body and motion at another size."""

from dataclasses import replace

from rlmuscle.character import Item
from rlmuscle.skeleton import Figure, Motion


def resized(figure: Figure, motion: Motion, scale: float) -> tuple[Figure, Motion]:
    """Both, `scale` times as large about the origin. Time is not scaled."""
    skeleton = replace(
        figure.skeleton, joints=scale * figure.skeleton.joints, tips=scale * figure.skeleton.tips
    )
    return (
        replace(figure, skeleton=skeleton, vertices=scale * figure.vertices),
        replace(motion, position=scale * motion.position),
    )


def resized_item(item: Item, scale: float) -> Item:
    transforms = item.transforms.copy()
    transforms[:, :3, 3] *= scale
    return replace(item, vertices=scale * item.vertices, transforms=transforms)
