"""The names that plug-ins need from lower layers. `lazy_loader` exports only from a package's own modules."""

from nedviewer.support.arrays import Floats, Ints
from nedviewer.support.errors import InputError, OptionError, OptionRef
from nedviewer.support.progress import Progress
from nedviewer.text.corpus import Corpus
from nedviewer.text.vectors import StoryVector

__all__ = ["Corpus", "Floats", "InputError", "Ints", "OptionError", "OptionRef", "Progress", "StoryVector"]
