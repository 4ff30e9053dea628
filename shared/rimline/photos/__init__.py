"""The one decoder: any ordinary photo becomes upright, opaque, 8-bit RGB."""

from rimline.photos.files import MAX_PIXELS, Header, read_header
from rimline.photos.photo import ImageLike, Photo, read_photo

__all__ = ["MAX_PIXELS", "Header", "ImageLike", "Photo", "read_header", "read_photo"]
