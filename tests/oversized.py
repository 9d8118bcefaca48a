"""Small files that would take gigabytes to read."""

import io
import struct
import zipfile
import zlib

import av
import numpy as np
from openpyxl import Workbook

SHEET = "xl/worksheets/sheet1.xml"
FLAC_FRAME = 65_535


def flac_at(rate, frames=20):
    """Silence, at a few bytes for each frame of 65,535 samples."""
    saved = io.BytesIO()
    with av.open(saved, "w", format="flac") as file:
        options = {"frame_size": str(FLAC_FRAME), "compression_level": "0"}
        stream = file.add_stream("flac", rate=rate, layout="mono", options=options)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, FLAC_FRAME), np.int16), format="s16", layout="mono")
        frame.sample_rate = rate
        for index in range(frames):
            frame.pts = index * FLAC_FRAME
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return saved.getvalue()


def wav_of(rate, channels):
    sound = bytes(200_000)
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 0, 2 * channels, 16)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(sound)) + sound
    return b"RIFF" + struct.pack("<I", len(body)) + body


def workbook(rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def edited_workbook(old, new, compression=zipfile.ZIP_DEFLATED):
    """With a replacement in its sheet's XML."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook([["en"]]))) as plain, zipfile.ZipFile(saved, "w", compression) as edited:
        for name in plain.namelist():
            edited.writestr(name, plain.read(name).replace(old, new) if name == SHEET else plain.read(name))
    return saved.getvalue()


def understated_workbook():
    """Its first entry declares a byte, and holds a GiB."""
    packer = zlib.compressobj(wbits=-15)
    mebibyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("[Content_Types].xml", mebibyte * 1024 + packer.flush())
        (entry,) = archive.infolist()
        entry.compress_type = zipfile.ZIP_DEFLATED
        entry.file_size = 1
        entry.CRC = zlib.crc32(b"\0")
    return saved.getvalue()
