"""A tool of several files."""

from lab.text import *

from .work import granted, squares
from .work import measure as size
