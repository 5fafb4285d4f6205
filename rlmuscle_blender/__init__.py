"""RLMuscle for Blender: all that touches bpy. Importing the package does not load bpy."""

PREFIX = "RLM_"  # starts the name of everything that a bake adds to a file
LAST_FRAME = 1_048_574  # of Blender's timeline, in either direction
AUTO = "auto"  # on the command line, leaves a setting to be estimated


def register() -> None:
    from . import addon

    addon.register()


def unregister() -> None:
    from . import addon

    addon.unregister()
