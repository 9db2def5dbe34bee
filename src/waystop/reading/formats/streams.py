"""Files as streams of UTF-8, whatever their compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from waystop.core.errors import InputError

BLOCK_BYTES = 8 << 20
MAX_DOCUMENT_BYTES = 512 << 20
MAX_PACKING_RATIO = 300
_ALWAYS_UNPACKED_BYTES = 64 << 20
_START_BYTES = 1 << 18
# Left to choose among all, the library takes a few Western accents for some rare code page.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]


def zipped_files(archive: zipfile.ZipFile) -> list[str]:
    """The files in an archive, less those that systems hide in it."""
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    return [name for name in files if not name.startswith("__MACOSX") and not Path(name).name.startswith(".")]


def check_unpacked(size: int, path: Path) -> None:
    """Refuse a file that unpacks to far more than real data does."""
    if size > max(_ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * path.stat().st_size):
        raise InputError(f"it unpacks to over {MAX_PACKING_RATIO} times its size. If that is meant, unpack it first.")


def check_document(size: int) -> None:
    """Refuse a file that is too large to be held whole."""
    if size > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"it holds over {MAX_DOCUMENT_BYTES >> 20} MB, the most for its format. Split it, or use CSV or Parquet."
        )


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        magic = file.peek(6)
        if magic.startswith(b"\x1f\x8b"):
            file = gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
            file = bz2.BZ2File(file)
        elif magic.startswith(b"\xfd7zXZ"):
            file = lzma.LZMAFile(file)  # noqa: SIM115
        elif magic.startswith(b"\x28\xb5\x2f\xfd"):
            file = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd").ZstdFile(file)
        elif magic.startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            files = zipped_files(archive)
            files = [name for name in files if name.lower().endswith(".kml")] or files
            if len(files) != 1:
                raise InputError(f"this archive holds {len(files)} files. Unpack it, and give the folder.")
            file = archive.open(files[0])
        yield stack.enter_context(file)


def first_bytes(path: Path) -> bytes:
    """How a file starts, once unpacked."""
    with _unpacked(path) as file:
        return file.read(16)


def raw_blocks(path: Path, size: int) -> Iterator[bytes]:
    """A file's content, unpacked."""
    total = 0
    with _unpacked(path) as file:
        while block := file.read(_to_line_end(file, size)):
            total += len(block)
            check_unpacked(total, path)
            yield block


def _to_line_end(file: IO[bytes], size: int) -> int:
    """`size`, or for a plain file the little more that ends a line, which spares cutting and copying the block."""
    if isinstance(file, io.BufferedReader):
        start = file.tell()
        file.seek(start + size)
        size += len(file.readline(4096))
        file.seek(start)
    return size


def text_blocks(path: Path, size: int) -> Iterator[bytes]:
    """A file's content as UTF-8. The first block that is more than ASCII shows the encoding."""
    decoder = None
    for block in raw_blocks(path, size):
        if decoder is None and (not block.isascii() or b"\0" in block[:4]):
            decoder = codecs.getincrementaldecoder(_encoding_of(block, len(block) >= size))("replace")
        yield decoder.decode(block).removeprefix("\ufeff").encode() if decoder else block


def first_text(path: Path) -> str:
    """How a file of text starts."""
    return next(text_blocks(path, _START_BYTES), b"").decode()


def whole_text(path: Path) -> str:
    """All of a file of text."""
    content = bytearray()
    for block in text_blocks(path, BLOCK_BYTES):
        content += block
        check_document(len(content))
    return content.decode()


def _encoding_of(block: bytes, is_cut: bool) -> str:
    if b"\0" in block[:4] or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = block[:4096]
    else:
        lines = block.splitlines(keepends=True)
        sample = b"".join([line for line in lines[: len(lines) - is_cut or 1] if not line.isascii()][:500])
    # Bytes that are valid UTF-8 are so by design, however odd the text.
    if b"\0" not in sample[:4] and "\ufffd" not in sample.decode(errors="replace"):
        return "utf_8"
    from charset_normalizer import from_bytes

    fits = from_bytes(sample, cp_isolation=_ENCODINGS)
    return fits[0].encoding if fits else "utf_8"
