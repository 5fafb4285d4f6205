"""`python -m rlmuscle_blender` is the `rlmuscle` command."""

import sys

from .cli import main

sys.exit(main())
