from .records import Size
