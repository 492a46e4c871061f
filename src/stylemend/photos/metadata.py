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
DATES = (Tag.DateTimeOriginal, Tag.DateTimeDigitized, Tag.OffsetTimeOriginal)
RDF, XMP_EXIF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}", "{http://ns.adobe.com/exif/1.0/}"
DC, LANGUAGE = "{http://purl.org/dc/elements/1.1/}", "{http://www.w3.org/XML/1998/namespace}lang"
XMP_KEPT = {"Headline", "Rating", "Credit", "PersonInImage"}
XMP_KEPT |= {"CreateDate", "DateCreated", "DateTimeOriginal"}
# Each of XMP's words: its kind of list, its IPTC record, and its keys in a PNG's or JPEG's text.
WORDS = {
    "title": ("Alt", 5, ["Title"]),
    "description": ("Alt", 120, ["Description", "Comment", "comment"]),
    "subject": ("Bag", 25, []),
    "creator": ("Seq", 80, ["Author"]),
    "publisher": ("Bag", 110, []),
    "rights": ("Alt", 116, ["Copyright"]),
    "date": ("Seq", 55, ["Creation Time"]),
}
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
        # In that directory, Pillow takes a tag's type from its value.
        details = {
            tag: v.decode("latin-1") if tag in DATES else v for tag, v in self.details.items()
        }
        directories = {IFD.Exif: details, IFD.GPSInfo: self.gps}
        tags.update(self.main | {tag: each for tag, each in directories.items() if each})
        return tags.tobytes()


def read_metadata(path: Path, header: pyvips.Image, with_gps: bool) -> Metadata:
    main, details, gps = {}, {}, {}
    with suppress(*MALFORMED), path.open("rb") as file:  # a damaged tag must not cost the photo
        tags = Image.Exif()
        if offset := field(header, "tiff-offset"):
            tags.load_from_fp(file)  # which learns the byte order
            tags.load_from_fp(file, int(offset))
        else:
            tags.load(field(header, "exif-data", b""))
        main = _texts(tags, MAIN_TAGS)
        details = _texts(tags.get_ifd(IFD.Exif), (*DATES, Tag.UserComment))
        gps = dict(tags.get_ifd(IFD.GPSInfo)) if with_gps else {}
    words = _words(path, header, details.get(Tag.UserComment, b""))
    caption = main.pop(Tag.ImageDescription, b"").strip(b" \0")
    # Some programs keep the array's shape there, which a result need not have.
    if not caption or caption.startswith((b'{"shape"', b"ImageJ=")):
        caption = "".join(words["description"][:1]).encode()
    if caption:
        main[Tag.ImageDescription] = caption
    # libvips gives one pixel a millimetre where the file says nothing.
    across, down = (25.4 * each if each > 1 else 72 for each in (header.xres, header.yres))
    xmp = _xmp(field(header, "xmp-data", b""), words, gps, with_gps)
    return Metadata((across, down), main, details, gps, xmp)


def _texts(tags: Any, wanted: tuple[int, ...]) -> dict[int, bytes]:
    """As the file has them: Pillow reads any text as Latin-1, and would write only ASCII."""
    found = {tag: tags.get(tag) for tag in wanted}
    found = {tag: v.encode("latin-1") if isinstance(v, str) else v for tag, v in found.items()}
    return {tag: value for tag, value in found.items() if isinstance(value, bytes)}


def _words(path: Path, header: pyvips.Image, comment: bytes) -> dict[str, list[str]]:
    """From the older places for them, which a result does not have."""
    iptc, info = field(header, "iptc-data", b""), {}
    if header.get("vips-loader").startswith(("png", "jpeg")):
        with Image.open(path) as image:
            info = image.info
    words = {}
    for name, (_, record, keys) in WORDS.items():
        starts = re.finditer(b"(?s)\x1c\x02" + re.escape(bytes([record])) + b"(..)", iptc)
        found = [iptc[start.end() :][: int.from_bytes(start[1])] for start in starts]
        found += [info[key] for key in keys if key in info]
        if name == "description" and comment.startswith(b"ASCII"):
            found.append(comment[8:])
        words[name] = list(filter(None, map(_as_text, found)))
    words["date"] = [re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", day) for day in words["date"]]
    return words


def _as_text(value: str | bytes) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return re.sub(r"[\0-\x08\x0b-\x1f]", "", text).strip()  # XML has no such characters


def _xmp(packet: bytes, words: dict[str, list[str]], gps: dict[int, Any], with_gps: bool) -> bytes:
    def is_kept(name: str) -> bool:
        name = name.rpartition("}")[2]
        return name in XMP_KEPT or name in WORDS or (with_gps and name.startswith("GPS"))

    root = ElementTree.Element("x:xmpmeta", {"xmlns:x": "adobe:ns:meta/"})
    kept = ElementTree.SubElement(ElementTree.SubElement(root, f"{RDF}RDF"), f"{RDF}Description")
    with suppress(*MALFORMED):
        for each in ElementTree.parse(io.BytesIO(packet.rstrip(b"\0"))).iterfind(f".//{RDF}RDF/*"):
            kept.attrib |= {name: value for name, value in each.items() if is_kept(name)}
            kept.extend(child for child in each if is_kept(child.tag))
    for name, texts in words.items():
        if texts and kept.find(DC + name) is None:
            kind = WORDS[name][0]
            items = ElementTree.SubElement(ElementTree.SubElement(kept, DC + name), RDF + kind)
            for text in texts[:1] if kind == "Alt" else texts:
                item = ElementTree.SubElement(items, f"{RDF}li")
                item.text, item.attrib = text, {LANGUAGE: "x-default"} if kind == "Alt" else {}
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
