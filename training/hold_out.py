"""Link the training pictures that the cues and the ranking are fitted on into one folder.

python -m training.hold_out DATA FOLDER

They are the DUTS pictures that the network never saw, where its maps are as good as on users'
photos, and the Berkeley objects.
"""

import argparse
from pathlib import Path

from training.samples import BERKELEY, DUTS, held_out


def link(file: Path, folder: Path) -> None:
    """Put a link to `file` into a subfolder that is named like its own."""
    place = folder / file.parent.name / file.name
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)
    place.symlink_to(file.resolve())


def link_examples(data: Path, folder: Path) -> None:
    duts = filter(held_out, (data / DUTS / "images").iterdir())
    for image in (*duts, *(data / BERKELEY / "images").iterdir()):
        link(image, folder)
        link(image.parents[1] / "masks" / f"{image.stem}.png", folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    link_examples(arguments.data, arguments.folder)
