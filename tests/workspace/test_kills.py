import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from nedviewer.workspace.drafts import find_abandoned_drafts
from nedviewer.workspace.reader import read_workspace
from tests.workspace.autosave_process import generate_scores
from tests.workspace.examples import assert_same_scores, make_small_stream


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["unsaved", "saving"])
@pytest.mark.parametrize("seed", range(6))
def test_committed_verdicts_survive_process_kill(mode, seed, tmp_path):
    command = [sys.executable, "-m", "tests.workspace.autosave_process", tmp_path, mode]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as process:
        first_line = process.stdout.readline()
        time.sleep(random.Random(seed).random() ** 2 * 0.6 * bool(seed))
        process.kill()
        committed = {int(story_index) for story_index in (first_line + process.stdout.read()).split()}

    paths = [draft.path for draft in find_abandoned_drafts()] + list(tmp_path.glob("[01].nedwork"))
    recovered = max(map(read_workspace, paths), key=lambda workspace: len(workspace.review.story_reviews))
    assert committed and committed <= recovered.review.story_reviews.keys()
    assert recovered.stream.stories.texts.equals(make_small_stream(len(recovered.stream)).stories.texts)
    assert recovered.runs
    for run in recovered.runs:
        assert_same_scores(run.scores, generate_scores(int(run.name)))
