"""The muscles of the right side: source mesh, attachments and fibre direction. All are model-labelled.

Coordinates are millimetres in the frame of the source meshes: Z up, facing -Y, the right side at -X.
"""

from dataclasses import dataclass

Point = tuple[float, float, float]
DOWN, UP, OUT = (0, 0, -1), (0, 0, 1), (-1, 0, 0)


@dataclass(frozen=True)
class Entry:
    """How to fit one source mesh. Without a `guide` it is a strap, with fibres along its longest axis."""

    name: str
    origin: str  # canonical segment
    insertion: str
    source: str = ""  # mesh name without its side, where it differs from `name`
    runs: Point = DOWN  # roughly from origin to insertion
    guide: tuple[tuple[Point, ...], ...] = ()  # a sheet's rough net: rows from origin to insertion
    keep: tuple[tuple[Point, Point], ...] = ()  # half-spaces (point, inward normal) that hold the flesh
    parts: tuple[str, ...] = ()  # name suffixes of equal strips, in the order of the guide's columns
    tendon: str = ""  # a connective mesh that leads down from the volume to the insertion
    cord: tuple[Point, ...] = ()  # the way to the insertion, where the source does not show it
    origin_cord: tuple[Point, ...] = ()  # the same for the origin
    ends_above: float = 0  # height at which the tendon has reached its bone

    @property
    def mesh(self) -> str:
        return f"{self.source or self.name}_r"


def _above(height: float) -> tuple[tuple[Point, Point], ...]:
    return (((0, 0, height), UP),)


_PATELLAR = ((-82, -19, 488), (-82, -25, 463), (-82, -19, 436), (-83, -14, 408))
_PES_ANSERINUS = ((-35, 33, 432), (-47, 14, 402), (-63, -3, 385))
_ACHILLES = "calcaneal_tendon"
_BESIDE_RECTUS = (((-88, 0, 1200), (-1, 0, -0.13)),)

# fmt: off
CATALOGUE: dict[str, tuple[Entry, ...]] = {
    "leg": (
        Entry("rectus_femoris", "pelvis", "shin", keep=_above(505), cord=_PATELLAR),
        Entry("vastus_lateralis", "thigh", "shin", keep=_above(490), cord=_PATELLAR[1:]),
        Entry("vastus_medialis", "thigh", "shin", keep=_above(475), cord=_PATELLAR[1:]),
        Entry("vastus_intermedius", "thigh", "shin", keep=_above(510), cord=_PATELLAR),
        Entry("sartorius", "pelvis", "shin", keep=_above(500), cord=((-29, 33, 468), *_PES_ANSERINUS)),
        Entry("gracilis", "pelvis", "shin", keep=_above(520), cord=((-31, 42, 468), *_PES_ANSERINUS)),
        Entry("biceps_femoris_long", "pelvis", "shin", "long_head_of_biceps_femoris"),
        Entry("biceps_femoris_short", "thigh", "shin", "short_head_of_biceps_femoris"),
        Entry("semitendinosus", "pelvis", "shin", keep=_above(530), cord=((-39, 55, 468), *_PES_ANSERINUS)),
        Entry("semimembranosus", "pelvis", "shin", cord=((-46, 53, 462), (-50, 46, 432))),
        Entry("gastrocnemius_medialis", "thigh", "foot", "medial_head_of_gastrocnemius",
              tendon=_ACHILLES, ends_above=38),
        Entry("gastrocnemius_lateralis", "thigh", "foot", "lateral_head_of_gastrocnemius",
              tendon=_ACHILLES, ends_above=38),
        Entry("soleus", "shin", "foot", tendon=_ACHILLES, ends_above=38),
        Entry("plantaris", "thigh", "foot", ends_above=38),
        Entry("popliteus", "thigh", "shin"),
        Entry("tibialis_anterior", "shin", "foot"),
        Entry("tibialis_posterior", "shin", "foot", keep=_above(110)),
        Entry("fibularis_longus", "shin", "foot", keep=_above(110)),
        Entry("fibularis_brevis", "shin", "foot", keep=_above(90)),
        Entry("extensor_digitorum_longus", "shin", "toes", keep=_above(110)),
        Entry("extensor_hallucis_longus", "shin", "toes", keep=_above(110)),
        Entry("flexor_digitorum_longus", "shin", "toes", keep=_above(110)),
        Entry("flexor_hallucis_longus", "shin", "toes", keep=_above(90)),
    ),
    "hip": (
        Entry("gluteus_maximus", "pelvis", "thigh", guide=(
            ((-60, 78, 1005), (-30, 100, 930), (-5, 85, 860)),
            ((-112, 75, 962), (-85, 100, 880), (-55, 85, 815)),
            ((-143, 45, 905), (-135, 35, 835), (-112, 15, 765)))),
        Entry("gluteus_medius", "pelvis", "thigh", parts=("anterior", "posterior"), guide=(
            ((-128, 0, 1005), (-105, 45, 1025), (-65, 80, 975)),
            ((-138, 8, 940), (-128, 45, 950), (-103, 70, 930)),
            ((-143, 12, 880), (-142, 27, 882), (-130, 44, 893)))),
        Entry("gluteus_minimus", "pelvis", "thigh"),
        Entry("tensor_fasciae_latae", "pelvis", "shin", tendon="iliotibial_tract", ends_above=415),
        Entry("piriformis", "pelvis", "thigh", runs=OUT),
        Entry("gemellus_superior", "pelvis", "thigh", runs=OUT),
        Entry("gemellus_inferior", "pelvis", "thigh", runs=OUT),
        Entry("obturator_externus", "pelvis", "thigh", runs=OUT),
        Entry("quadratus_femoris", "pelvis", "thigh", runs=OUT),
        Entry("psoas_major", "lumbar", "thigh"),
        Entry("iliacus", "pelvis", "thigh"),
        Entry("pectineus", "pelvis", "thigh"),
        Entry("adductor_longus", "pelvis", "thigh"),
        Entry("adductor_brevis", "pelvis", "thigh"),
        Entry("adductor_minimus", "pelvis", "thigh"),
        Entry("adductor_magnus", "pelvis", "thigh", keep=(((-58, 0, 845), (0.92, 0, -0.39)),),
              origin_cord=((-32, 32, 840),)),
    ),
    "trunk": (
        Entry("rectus_abdominis", "pelvis", "thorax", runs=UP),
        Entry("external_oblique", "thorax", "pelvis", keep=_BESIDE_RECTUS, parts=("anterior", "lateral"),
              guide=(((-95, -95, 1270), (-124, 15, 1195), (-92, 55, 1130)),
                     ((-80, -98, 1110), (-120, -22, 1095), (-108, 42, 1085)),
                     ((-52, -52, 915), (-108, -40, 980), (-105, 35, 1042)))),
        Entry("internal_oblique", "pelvis", "thorax", keep=_BESIDE_RECTUS, guide=(
            ((-65, -50, 950), (-128, -8, 1015), (-95, 52, 1042)),
            ((-75, -78, 1070), (-115, -35, 1080), (-92, 52, 1078)),
            ((-88, -92, 1195), (-115, -52, 1145), (-85, 55, 1110)))),
        Entry("pectoralis_major_clavicular", "clavicle", "upper_arm", "clavicular_part_of_pectoralis_major",
              runs=OUT),
        Entry("pectoralis_major", "thorax", "upper_arm", "sternocostal_part_of_pectoralis_major",
              parts=("sternal", "costal"), guide=(
            ((-18, -52, 1388), (-8, -100, 1310), (-55, -112, 1228)),
            ((-100, -35, 1375), (-100, -80, 1315), (-115, -75, 1265)),
            ((-176, 8, 1358), (-182, 11, 1337), (-168, 0, 1318)))),
        Entry("pectoralis_major_abdominal", "thorax", "upper_arm", "abdominal_part_of_pectoralis_major",
              runs=UP),
        Entry("pectoralis_minor", "thorax", "clavicle", runs=UP),
        Entry("serratus_anterior", "thorax", "clavicle", parts=("upper", "middle", "lower"), guide=(
            ((-65, 0, 1415), (-115, -25, 1335), (-122, -45, 1245), (-125, 15, 1170)),
            ((-80, 40, 1420), (-125, 35, 1340), (-140, 25, 1265), (-118, 60, 1220)),
            ((-68, 68, 1405), (-62, 92, 1355), (-75, 100, 1305), (-88, 100, 1270)))),
        Entry("subclavius", "thorax", "clavicle", runs=OUT),
    ),
    "back": (
        Entry("trapezius_upper", "neck", "clavicle", "descending_part_of_trapezius", guide=(
            ((-18, 86, 1582), (0, 66, 1515), (0, 85, 1455)),
            ((-45, 45, 1495), (-42, 55, 1475), (-40, 78, 1448)),
            ((-88, 5, 1423), (-105, 20, 1428), (-118, 38, 1434)))),
        Entry("trapezius_middle", "thorax", "clavicle", "transverse_part_of_trapezius", guide=(
            ((0, 82, 1460), (0, 98, 1420), (0, 104, 1388)),
            ((-80, 60, 1444), (-80, 78, 1430), (-80, 92, 1414)),
            ((-150, 35, 1428), (-155, 48, 1423), (-150, 60, 1417)))),
        Entry("trapezius_lower", "thorax", "clavicle", "ascending_part_of_trapezius", guide=(
            ((0, 88, 1415), (0, 112, 1280), (-4, 78, 1150)),
            ((-60, 97, 1418), (-55, 115, 1335), (-60, 115, 1270)),
            ((-135, 65, 1420), (-118, 86, 1406), (-101, 104, 1376)))),
        Entry("latissimus_dorsi", "lumbar", "upper_arm", parts=("upper", "lower"),
              keep=(((-3, 0, 1095), (-0.75, 0, 0.66)), ((-172, 0, 1322), (0.6, 0, -0.8))),
              cord=((-180, 20, 1345),), guide=(
            ((-2, 106, 1268), (-3, 75, 1130), (-70, 72, 1020)),
            ((-88, 106, 1282), (-98, 84, 1200), (-120, 42, 1150)),
            ((-158, 56, 1312), (-168, 40, 1312), (-172, 20, 1308)))),
        Entry("rhomboid_major", "thorax", "clavicle", guide=(
            ((0, 85, 1438), (0, 100, 1362)), ((-60, 97, 1358), (-84, 102, 1275)))),
        Entry("rhomboid_minor", "thorax", "clavicle"),
        Entry("iliocostalis_lumborum", "pelvis", "thorax", runs=UP),
        Entry("iliocostalis_thoracis", "lumbar", "thorax", runs=UP),
        Entry("longissimus_thoracis", "pelvis", "thorax", runs=UP),
        Entry("spinalis_thoracis", "lumbar", "thorax", runs=UP),
        Entry("semispinalis_thoracis", "thorax", "neck", runs=UP),
    ),
    "shoulder": (
        Entry("deltoid_anterior", "clavicle", "upper_arm", "clavicular_part_of_deltoid", guide=(
            ((-92, 0, 1420), (-120, 8, 1428), (-145, 18, 1432)),
            ((-160, -12, 1375), (-178, -12, 1388), (-195, 2, 1395)),
            ((-192, 8, 1302), (-199, 13, 1295), (-205, 18, 1302)))),
        Entry("deltoid_lateral", "clavicle", "upper_arm", "acromial_part_of_deltoid", guide=(
            ((-160, 15, 1426), (-160, 32, 1426), (-165, 50, 1424)),
            ((-205, 2, 1395), (-208, 27, 1400), (-205, 54, 1395)),
            ((-210, 5, 1345), (-216, 25, 1345), (-212, 45, 1345)),
            ((-203, 10, 1295), (-206, 18, 1290), (-207, 27, 1295)))),
        Entry("deltoid_posterior", "clavicle", "upper_arm", "spinal_part_of_deltoid", guide=(
            ((-88, 92, 1395), (-125, 70, 1405), (-165, 55, 1418)),
            ((-165, 75, 1345), (-190, 75, 1355), (-210, 55, 1365)),
            ((-200, 45, 1295), (-209, 37, 1282), (-216, 27, 1290)))),
        Entry("supraspinatus", "clavicle", "upper_arm", runs=OUT),
        Entry("infraspinatus", "clavicle", "upper_arm", guide=(
            ((-68, 90, 1375), (-65, 100, 1335), (-85, 100, 1292)),
            ((-125, 68, 1392), (-125, 75, 1365), (-130, 72, 1342)),
            ((-180, 28, 1410), (-184, 36, 1402), (-182, 44, 1390)))),
        Entry("subscapularis", "clavicle", "upper_arm", guide=(
            ((-68, 68, 1398), (-68, 88, 1340), (-90, 92, 1280)),
            ((-115, 40, 1398), (-115, 55, 1365), (-120, 62, 1335)),
            ((-160, 5, 1404), (-163, 4, 1393), (-158, 8, 1380)))),
        Entry("teres_major", "clavicle", "upper_arm", runs=OUT),
        Entry("teres_minor", "clavicle", "upper_arm", runs=OUT),
    ),
    "arm": (
        Entry("biceps_brachii_long", "clavicle", "forearm", "long_head_of_biceps_brachii",
              keep=(((0, 0, 1345), DOWN),)),
        Entry("biceps_brachii_short", "clavicle", "forearm", "short_head_of_biceps_brachii",
              cord=((-210, 6, 1120), (-226, 20, 1082))),
        Entry("brachialis", "upper_arm", "forearm"),
        Entry("coracobrachialis", "clavicle", "upper_arm"),
        Entry("triceps_brachii_long", "clavicle", "forearm", "long_head_of_triceps_brachii"),
        Entry("triceps_brachii_lateral", "upper_arm", "forearm", "lateral_head_of_triceps_brachii"),
        Entry("triceps_brachii_medial", "upper_arm", "forearm", "medial_head_of_triceps_brachii"),
        Entry("anconeus", "upper_arm", "forearm"),
    ),
    "forearm": (
        Entry("brachioradialis", "upper_arm", "forearm"),
        Entry("pronator_teres", "upper_arm", "forearm", "humeral_head_of_pronator_teres"),
        Entry("supinator", "upper_arm", "forearm"),
        Entry("pronator_quadratus", "forearm", "hand", guide=(
            ((-230, -12, 905), (-228, -5, 945)), ((-268, -20, 905), (-262, -14, 945)))),
        Entry("extensor_carpi_radialis_longus", "upper_arm", "hand", keep=_above(920)),
        Entry("extensor_carpi_radialis_brevis", "upper_arm", "hand", keep=_above(920)),
        Entry("extensor_carpi_ulnaris", "upper_arm", "hand", keep=_above(920)),
        Entry("extensor_digitorum", "upper_arm", "hand", keep=_above(920), ends_above=815),
        Entry("extensor_digiti_minimi", "upper_arm", "hand", keep=_above(920), ends_above=815),
        Entry("abductor_pollicis_longus", "forearm", "hand", keep=_above(920)),
        Entry("flexor_carpi_radialis", "upper_arm", "hand", keep=_above(920)),
        Entry("flexor_carpi_ulnaris", "upper_arm", "hand", "humeral_head_of_flexor_carpi_ulnaris",
              keep=_above(920)),
        Entry("flexor_carpi_ulnaris_ulnar", "forearm", "hand", "ulnar_head_of_flexor_carpi_ulnaris",
              keep=_above(920), cord=((-234, -24, 905), (-236, -34, 876))),
        Entry("palmaris_longus", "upper_arm", "hand", keep=_above(920), ends_above=845),
        Entry("flexor_digitorum_superficialis", "upper_arm", "hand", keep=_above(920), ends_above=815),
        Entry("flexor_digitorum_profundus", "forearm", "hand", keep=_above(920), ends_above=815),
        Entry("flexor_pollicis_longus", "forearm", "hand", keep=_above(920), ends_above=850),
    ),
    "neck": (
        Entry("sternocleidomastoid", "thorax", "head", runs=UP),
        Entry("splenius_capitis", "thorax", "head", runs=UP),
        Entry("splenius_cervicis", "thorax", "neck", runs=UP),
        Entry("semispinalis_capitis", "neck", "head", runs=UP),
        Entry("semispinalis_cervicis", "thorax", "neck", runs=UP),
        Entry("longissimus_capitis", "thorax", "head", runs=UP),
        Entry("levator_scapulae", "neck", "clavicle"),
        Entry("scalenus_anterior", "neck", "thorax"),
        Entry("scalenus_medius", "neck", "thorax"),
        Entry("longus_capitis", "neck", "head", runs=UP),
        Entry("sternohyoid", "thorax", "neck", runs=UP),
    ),
}
# fmt: on
