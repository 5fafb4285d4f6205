"""Muscles for `fox_quadruped.glb`: name, origin, insertion and side. `*` stands for L and for R."""

_LIMBS = (
    ("biceps", "Front_Leg_Upper_*", "Front_Leg_Lower_*", "front"),
    ("triceps", "Front_Leg_Upper_*", "Front_Leg_Lower_*", "back"),
    ("carpal_extensor", "Front_Leg_Lower_*", "Front_Leg_Ankle_*", "front"),
    ("carpal_flexor", "Front_Leg_Lower_*", "Front_Leg_Ankle_*", "back"),
    ("quadriceps", "Back_Leg_Upper_*", "Back_Leg_Lower_*", "front"),
    ("hamstring", "Back_Leg_Upper_*", "Back_Leg_Lower_*", "back"),
    ("calf", "Back_Leg_Lower_*", "Back_Leg_Ankle_*", "back"),
    ("tibialis", "Back_Leg_Lower_*", "Back_Leg_Ankle_*", "front"),
)
LEGS = [
    (f"{name}.{side}", origin.replace("*", side), insertion.replace("*", side), towards)
    for name, origin, insertion, towards in _LIMBS
    for side in "LR"
]
MUSCLES = [*LEGS, ("nape", "Spine_2.001", "Head", "top"), ("throat", "Spine_2.001", "Head", "bottom")]
