from sharp.data.cells import *  # noqa: F403
