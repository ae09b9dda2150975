"""Open a JPEG. The first view of an MPO is the photo, and is all that this reads of one."""

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile


class JpegWithoutExif(JpegImageFile):
    def getexif(self) -> Image.Exif:
        """Pillow would parse EXIF as it opens the file, and warn of any flaw in it."""
        return Image.Exif()
