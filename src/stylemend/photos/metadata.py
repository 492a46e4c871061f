"""What a result keeps of its photo's metadata: the date, the words, and the place if asked.

The rest stays behind. It holds old thumbnails, serial numbers and further places.
"""

import io
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyvips
from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from stylemend.decoding import field

WINDOWS_TAGS = (Tag.XPTitle, Tag.XPComment, Tag.XPAuthor, Tag.XPKeywords, Tag.XPSubject)
MAIN_TAGS = (Tag.ImageDescription, Tag.DateTime, Tag.Artist, Tag.Copyright, *WINDOWS_TAGS)
EXIF_TAGS = (Tag.DateTimeOriginal, Tag.DateTimeDigitized, Tag.OffsetTimeOriginal, Tag.UserComment)
RDF, XMP_EXIF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}", "{http://ns.adobe.com/exif/1.0/}"
XMP_KEPT = {"title", "description", "subject", "creator", "rights", "Headline", "Rating"}
XMP_KEPT |= {"date", "CreateDate", "DateCreated", "DateTimeOriginal", "PersonInImage"}
MALFORMED = (SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error)


@dataclass(frozen=True)
class Metadata:
    dpi: tuple[float, float]
    main: dict[int, bytes]  # EXIF's tags, by their directory
    details: dict[int, bytes]
    gps: dict[int, Any]
    xmp: bytes

    def exif(self) -> bytes:
        tags = Image.Exif()
        directories = {IFD.Exif: self.details, IFD.GPSInfo: self.gps}
        tags.update(self.main | {tag: each for tag, each in directories.items() if each})
        return tags.tobytes()


def read_metadata(path: Path, header: pyvips.Image, with_gps: bool) -> Metadata:
    main, details, gps = {}, {}, {}
    with suppress(*MALFORMED), path.open("rb") as file:  # a damaged tag must not cost the photo
        tags = Image.Exif()
        if header.get("vips-loader").startswith("tiff"):
            tags.load_from_fp(file)
        else:
            tags.load(field(header, "exif-data", b""))
        main = _texts(tags, MAIN_TAGS)
        details = _texts(tags.get_ifd(IFD.Exif), EXIF_TAGS)
        gps = dict(tags.get_ifd(IFD.GPSInfo)) if with_gps else {}
    caption = main.pop(Tag.ImageDescription, b"").strip(b" \0")
    # Some programs keep the array's shape there, which a result need not have.
    if not caption or caption.startswith((b'{"shape"', b"ImageJ=")):
        caption = _other_caption(path, header)
    if caption:
        main[Tag.ImageDescription] = caption
    # libvips gives one pixel a millimetre where the file says nothing.
    across, down = (25.4 * each if each > 1 else 72 for each in (header.xres, header.yres))
    xmp = _xmp(field(header, "xmp-data", b""), gps, with_gps)
    return Metadata((across, down), main, details, gps, xmp)


def _texts(tags: Any, wanted: tuple[int, ...]) -> dict[int, bytes]:
    """As the file has them: Pillow reads any text as Latin-1, and would write only ASCII."""
    found = {tag: tags.get(tag) for tag in wanted}
    found = {tag: v.encode("latin-1") if isinstance(v, str) else v for tag, v in found.items()}
    return {tag: value for tag, value in found.items() if isinstance(value, bytes)}


def _other_caption(path: Path, header: pyvips.Image) -> bytes:
    """From IPTC's record 2:120, a PNG's text or a JPEG's comment."""
    if found := re.search(rb"(?s)\x1c\x02\x78(..)(.*)", field(header, "iptc-data", b"")):
        return found[2][: int.from_bytes(found[1])]
    if not header.get("vips-loader").startswith(("png", "jpeg")):
        return b""
    with Image.open(path) as image:
        texts = filter(None, map(image.info.get, ("Description", "Title", "Comment", "comment")))
    return next((text.encode() if isinstance(text, str) else text for text in texts), b"")


def _xmp(packet: bytes, gps: dict[int, Any], with_gps: bool) -> bytes:
    def is_kept(name: str) -> bool:
        name = name.rpartition("}")[2]
        return name in XMP_KEPT or (with_gps and name.startswith("GPS"))

    root = ElementTree.Element("x:xmpmeta", {"xmlns:x": "adobe:ns:meta/"})
    kept = ElementTree.SubElement(ElementTree.SubElement(root, f"{RDF}RDF"), f"{RDF}Description")
    with suppress(*MALFORMED):
        for each in ElementTree.parse(io.BytesIO(packet.rstrip(b"\0"))).iterfind(f".//{RDF}RDF/*"):
            kept.attrib |= {name: value for name, value in each.items() if is_kept(name)}
            kept.extend(child for child in each if is_kept(child.tag))
    # Our TIFFs have no directory for the place, so it goes here too.
    with suppress(*MALFORMED, ZeroDivisionError):
        for name in ("GPSLatitude", "GPSLongitude"):
            (degrees, minutes, seconds), side = map(float, gps[GPS[name]]), gps[GPS[f"{name}Ref"]]
            whole, rest = divmod(60 * degrees + minutes + seconds / 60, 60)
            if kept.find(XMP_EXIF + name) is None:
                kept.set(XMP_EXIF + name, f"{whole:.0f},{rest:.6f}{side}")
    if not kept.attrib and not len(kept):
        return b""
    kept.set(f"{RDF}about", "")
    return ElementTree.tostring(root, "utf-8")
