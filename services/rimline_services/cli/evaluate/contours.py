"""Evaluating ranked contours."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from rimline.errors import ImageError, RimlineError
from rimline.evaluation import tables
from rimline.evaluation.comparison import Comparison, ImageScore, score_image, stored_score
from rimline.evaluation.scores import outlines
from rimline.evaluation.truth import TruthError
from rimline.evaluation.truth_files import Loader
from rimline.photos import read_photo
from rimline.photos.source import Source
from rimline.photos.sources import walk
from rimline_services.cli.common import matched_truth
from rimline_services.cli.evaluate.runs import Outcome, Run, composed
from rimline_services.cli.terminal import Progress, Tally, counted, say


def evaluate_contours(
    runs: Mapping[str, Run], truth: Path | None, images: list[Path] | None, tally: Tally
) -> Outcome:
    listed = {label: _images(label, run) for label, run in runs.items()}
    loaders: Mapping[str, Loader] = {}
    if truth:
        everything = dict.fromkeys(name for run in listed.values() for name in run)
        loaders = matched_truth(truth, everything, tally).loaders
        with Progress("Scoring", sum(map(len, listed.values()))) as progress:
            scores = _fresh_scores(runs, loaders, progress, tally)
        if images is None and (beside := truth.parent / "images").is_dir():
            images = [beside]
    else:
        scores = {label: _stored_scores(label, run, tally) for label, run in runs.items()}
    comparison = Comparison(scores)
    tally.warn(comparison.left_out)
    for label in runs:
        if invalid := comparison.invalid(label):
            say(f"{label}: {counted(invalid, 'polygon')} not simple, and given the worst error")
    return Outcome(
        [tables.means_table(comparison), tables.differences_table(comparison)],
        tables.contours_record(comparison),
        partial(_report, comparison, runs, loaders, images or []),
    )


def _images(label: str, run: Run) -> list[str]:
    uses = Counter(result.image for result in run.results())
    if not uses:
        raise RimlineError(f"{label} holds no results")
    if (most := uses.most_common(1)[0])[1] > 1:
        raise RimlineError(f"{label} has {most[1]} results for {most[0]}; keep one")
    return list(uses)


def _fresh_scores(
    runs: Mapping[str, Run], loaders: Mapping[str, Loader], progress: Progress, tally: Tally
) -> dict[str, dict[str, ImageScore]]:
    scores: dict[str, dict[str, ImageScore]] = {label: {} for label in runs}
    usable = dict(loaders)
    for label, run in runs.items():
        for result in run.results():
            if load := usable.get(result.image):
                try:
                    scores[label][result.image] = score_image(result, load())
                except TruthError as error:
                    tally.fail(str(error))
                    del usable[result.image]
            progress.advance()
    return scores


def _stored_scores(label: str, run: Run, tally: Tally) -> dict[str, ImageScore]:
    scored, scores, missing = run.scored(tally), {}, []
    for result in run.results():
        if result.image in scored and (score := stored_score(result)):
            scores[result.image] = score
        else:
            missing.append(f"{result.image}: not scored in {label}, for want of ground truth")
    if not any(score.errors for score in scores.values()):
        raise RimlineError(f"{label} carries no errors; add --truth PATH")
    tally.warn(missing)
    return scores


def _report(
    comparison: Comparison,
    runs: Mapping[str, Run],
    loaders: Mapping[str, Loader],
    images: Sequence[Path],
) -> bytes:
    from rimline.evaluation.report import PHOTO_SIZE, Case, chosen_cases, contour_report

    cases = {name: Case() for names in chosen_cases(comparison).values() for name in names}
    for label, run in runs.items():
        for result in run.results():
            if case := cases.get(result.image):
                case.results[label] = result
    sources = {name: source for source in walk(images) if (name := composed(source.name)) in cases}
    for name, case in cases.items():
        if load := loaders.get(name):
            case.truth = [ring for region in load().objects for ring in outlines(region)]
        for run in runs.values():
            case.truth = case.truth or run.truth_outlines(name)
            if name not in sources and (content := run.photo(name)):
                sources[name] = Source(name, content)
        with suppress(ImageError):  # It failed in the runs too, and the report gives the cause.
            case.photo = read_photo(sources[name].open(), PHOTO_SIZE) if name in sources else None
    if unseen := [name for name in cases if name not in sources]:
        say(f"The report lacks {counted(len(unseen), 'photo')}, such as {unseen[0]}; see --images")
    return contour_report(comparison, cases)
