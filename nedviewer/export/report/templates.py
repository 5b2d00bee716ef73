"""Loads the report templates. All values are escaped, and a page can neither run scripts nor fetch resources."""

from importlib.metadata import version

import jinja2

from nedviewer.evaluation.assessment import Outcome
from nedviewer.export.report.context import EXPORTED_STREAM_NAME
from nedviewer.figures.palette import LIGHT
from nedviewer.figures.threshold_labels import format_threshold
from nedviewer.support.files import RESOURCES
from nedviewer.support.formatting import format_cost, format_false_alarm_rate, format_miss_rate, pluralize


def load_template(file_name: str) -> jinja2.Template:
    """Return the template `file_name` of resources/report."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"pluralize": pluralize, "format_as": format}
    environment.filters |= {
        function.__name__: function for function in (format_cost, format_miss_rate, format_false_alarm_rate)
    }
    constants = {
        "colours": LIGHT,
        "Outcome": Outcome,
        "format_threshold": format_threshold,
        "exported_stream_name": EXPORTED_STREAM_NAME,
        "version": version("nedviewer"),
    }
    return environment.get_template(file_name, globals=constants)
