"""Find out what a file's samples mean, and make them sRGB."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize.color.pixels import Colors, are_gray, bands, pack

if TYPE_CHECKING:
    from quantize.color.management.encodings import Encoding


@dataclass(frozen=True)
class ColorTags:
    """What a file says about its color. Where tags disagree, the earlier field wins."""

    code_points: tuple[int, int] | None = None  # Primaries and transfer curve, by ITU-T H.273.
    profile: bytes | None = None
    gamma: float | None = None
    chromaticities: tuple[float, ...] | None = None
    is_gray: bool = False

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        def tag(key: str, kind: type) -> Any:
            """A PNG's text lands in `info` too, under any key."""
            value = image.info.get(key)
            return value if isinstance(value, kind) else None

        code_points = tag("code_points", tuple)  # Ours, for PNG and AVIF.
        if nclx := tag("nclx_profile", dict):  # pillow-heif's.
            code_points = nclx["color_primaries"], nclx["transfer_characteristics"]
        # An sRGB chunk overrides the gamma and chromaticities written beside it for older readers.
        is_srgb = "srgb" in image.info
        return cls(
            code_points,
            tag("icc_profile", bytes),
            None if is_srgb else tag("gamma", float),
            None if is_srgb else tag("chromaticity", tuple),
            Image.getmodebase(image.mode) == "L",
        )

    @property
    def is_empty(self) -> bool:
        return not (self.code_points or self.profile or self.gamma or self.chromaticities)

    def to_srgb(self, frame: Colors, deep: NDArray[np.uint16] | None = None) -> None:
        """Convert `frame` in place. `deep` is the same frame at 16 bits, if the file has that."""
        if self.is_empty:
            return
        from quantize.color.management import profiles  # Late, since most files have no tags.

        profile, encoding = self._meaning(frame)
        if encoding and encoding.is_srgb:
            return
        colors = frame[..., :3]
        if encoding and deep is not None:
            channels = 3 if deep.shape[2] >= 3 else 1
            encoding.convert(np.broadcast_to(deep[..., :channels], colors.shape), colors)
        elif profile and profiles.color_space_of(profile) == b"RGB":
            profiles.convert_rgb(frame, profile)
        elif encoding:
            encoding.convert(colors, colors)

    def clips(self, frame: Colors) -> bool:
        """Whether some visible color of the unconverted `frame` lies outside sRGB."""
        from quantize.color.management import encodings, profiles

        if self.code_points and self.code_points[1] in (encodings.PQ, encodings.HLG):
            return True
        profile, encoding = self._meaning(frame)
        parts = (frame[band] for band in bands(*frame.shape[:2]))
        visible = (part[part[..., 3] > 0][:, :3] for part in parts)
        if encoding:
            return any(map(encoding.clips, visible))
        return profile is not None and any(profiles.clips(it, profile) for it in visible)

    def _meaning(self, frame: Colors) -> "tuple[bytes | None, Encoding | None]":
        """The profile that applies, if any, and the curves and matrix, unless it needs tables."""
        from quantize.color.management import encodings, profiles

        if self.profile and not encodings.are_known(self.code_points):
            space = profiles.color_space_of(self.profile)
            is_for_gray = space == b"GRAY" and (self.is_gray or _is_gray(frame))
            if is_for_gray or (space == b"RGB" and not self.is_gray):
                return self.profile, profiles.encoding_of(self.profile)
        chromaticities = None if self.is_gray else self.chromaticities
        return None, encodings.from_tags(self.code_points, self.gamma, chromaticities)


def _is_gray(frame: Colors) -> bool:
    return all(are_gray(pack(frame[band])) for band in bands(*frame.shape[:2]))
