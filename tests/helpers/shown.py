"""The pictures inside a page."""

from base64 import b64decode
from io import BytesIO

from PIL import Image


def decoded(url):
    return Image.open(BytesIO(b64decode(url.partition(",")[2])))
