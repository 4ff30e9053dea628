"""Link the training pictures that the cues and the ranking are fitted on into one folder.

python -m training.hold_out DATA FOLDER

They are the DUTS pictures that the network never saw, where its maps are as good as on users'
photos, and the Berkeley objects.
"""

import argparse
from pathlib import Path

from training.samples import held_out


def link_examples(data: Path, folder: Path) -> None:
    duts = filter(held_out, (data / "objects/duts-train/images").iterdir())
    for image in (*duts, *(data / "objects/berkeley-train/images").iterdir()):
        for file in (image, image.parents[1] / "masks" / f"{image.stem}.png"):
            link = folder / file.parent.name / file.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(file.resolve())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    link_examples(arguments.data, arguments.folder)
