"""A file's bytes as UTF-8."""

import codecs

import chardet

from fasttree.errors import InputError
from fasttree.read.files import File, Read
from fasttree.read.options import option

SAMPLE_BYTES = 1 << 18
# Unicode, and the code pages in which Excel saves. With fewer to choose from, chardet errs less.
# Offered cp1250 or cp1251, it picks them for many Western tables too, and reads £5 as Ł5.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "big5hkscs", "cp932", "cp949"),
)
READ_AS_IS = ("ascii", "utf-8", "utf-8-sig")


def encoding_of(file: File) -> str:
    encoding = chardet.detect(
        bytes(file.unpacked()(SAMPLE_BYTES)),
        max_bytes=SAMPLE_BYTES,
        include_encodings=ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{file.name} is binary, not CSV, Parquet or Excel; if it is text, "
            "name its encoding with --encoding"
        )
    return encoding


def utf8_reader(file: File, encoding: str) -> Read:
    read = file.unpacked()
    if encoding in READ_AS_IS:
        return read
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1

    def read_utf8(size: int, before: bytes = b"") -> memoryview:
        nonlocal line
        while True:
            data = bytes(read(size))
            try:
                text = decoder.decode(data, final=not data)
                encoded = text.encode()
            except UnicodeError as error:
                line += data[: getattr(error, "start", 0)].count(b"\n")
                raise undecodable(file.name, line, encoding) from None
            line += text.count("\n")
            if text or not data:
                return memoryview(before + encoded)

    return read_utf8


def undecodable(name: str, line: int, encoding: str) -> InputError:
    as_is = encoding in READ_AS_IS
    return InputError(
        f"{name}, line {line} is not {'UTF-8' if as_is else encoding} text; name the file's "
        f"encoding, for example {option('encoding', 'cp1252' if as_is else 'utf-8')}"
    )
